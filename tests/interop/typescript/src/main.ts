// The command line.

import { parseArgs } from "node:util";
import { hexToBytes } from "@noble/hashes/utils.js";
import { type Cosigner, cosignerFromSeed } from "./cosignature.ts";
import type { Role } from "./handshake.ts";
import { dial, listen } from "./harness.ts";
import { say, sayError } from "./output.ts";
import { replaying } from "./replay.ts";

const USAGE =
  "usage: main.ts listen|dial PORT [--host SECURITY [--peer ID] [--identity-seed HEX] " +
  "[--first-muxer NAME] [--inline-muxer] [--ml-dsa-seed HEX [--replay]]]";
const DEADLINE_MS = 120_000;

async function play(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: {
      host: { type: "string" },
      peer: { type: "string" },
      "identity-seed": { type: "string" },
      "first-muxer": { type: "string" },
      "inline-muxer": { type: "boolean" },
      "ml-dsa-seed": { type: "string" },
      replay: { type: "boolean" },
    },
  });
  const [role, portText] = positionals;
  if (positionals.length !== 2 || (role !== "listen" && role !== "dial")) throw new Error(USAGE);
  const port = Number(portText);
  if (!Number.isInteger(port) || port < 1 || port > 0xffff) {
    throw new Error(`the port must be from 1 to 65535, not ${portText}`);
  }
  if (values.host === undefined) {
    const [option] = Object.keys(values).filter((name) => name !== "peer");
    if (option) throw new Error(`--${option} needs --host`);
    return role === "listen" ? listen(port) : dial(port);
  }

  // Loaded late, so that the many harness runs do not pay for all of libp2p.
  const host = await import("./host.ts");
  const security = host.SECURITIES.find((name) => name === values.host);
  if (security === undefined) {
    throw new Error(`--host must be one of ${host.SECURITIES.join(", ")}, not ${values.host}`);
  }
  const replayAs = values.replay && (role === "listen" ? "listener" : "dialer");
  const settings = {
    security,
    identitySeed: seed("--identity-seed", values["identity-seed"]),
    cosigner: await cosigner(seed("--ml-dsa-seed", values["ml-dsa-seed"]), replayAs || undefined),
    firstMuxer: values["first-muxer"],
    inlineMuxer: values["inline-muxer"] ?? false,
  };
  if (role === "listen") return host.listen(port, settings);
  if (values.peer === undefined) throw new Error("a host needs --peer to dial");
  return host.dial(port, settings, values.peer);
}

function seed(option: string, hex: string | undefined): Uint8Array | undefined {
  if (hex === undefined) return undefined;
  if (!/^[0-9a-f]{64}$/i.test(hex)) throw new Error(`${option} must be 64 hexadecimal digits`);
  return hexToBytes(hex);
}

async function cosigner(keySeed?: Uint8Array, replayAs?: Role): Promise<Cosigner | undefined> {
  const honest = keySeed && cosignerFromSeed(keySeed);
  if (replayAs === undefined) return honest;
  if (honest === undefined) throw new Error("--replay needs --ml-dsa-seed");
  return replaying(honest, replayAs);
}

function fail(error: unknown): never {
  sayError(error);
  process.exit(1);
}

setTimeout(() => fail(`not done after ${DEADLINE_MS} ms`), DEADLINE_MS);
await play().catch(fail);
say("INTEROP_OK");
process.exit(0);
