// The command line.

import { parseArgs } from "node:util";
import { dial, listen } from "./harness.ts";
import { say, sayError } from "./output.ts";

const USAGE = "usage: main.ts listen|dial PORT [--host SECURITY] [--peer ID]";
const DEADLINE_MS = 120_000;

async function play(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { host: { type: "string" }, peer: { type: "string" } },
  });
  const [role, portText] = positionals;
  if (positionals.length !== 2 || (role !== "listen" && role !== "dial")) throw new Error(USAGE);
  const port = Number(portText);
  if (!Number.isInteger(port) || port < 1 || port > 0xffff) {
    throw new Error(`the port must be from 1 to 65535, not ${portText}`);
  }
  if (values.host === undefined) return role === "listen" ? listen(port) : dial(port);

  // Loaded late, so that the many harness runs do not pay for all of libp2p.
  const host = await import("./host.ts");
  const security = host.SECURITIES.find((name) => name === values.host);
  if (security === undefined) {
    throw new Error(`--host must be one of ${host.SECURITIES.join(", ")}, not ${values.host}`);
  }
  if (role === "listen") return host.listen(port, security);
  if (values.peer === undefined) throw new Error("a host needs --peer to dial");
  return host.dial(port, security, values.peer);
}

function fail(error: unknown): never {
  sayError(error);
  process.exit(1);
}

setTimeout(() => fail(`not done after ${DEADLINE_MS} ms`), DEADLINE_MS);
await play().catch(fail);
say("INTEROP_OK");
process.exit(0);
