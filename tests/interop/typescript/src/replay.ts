// A negative control: a co-signature that was valid in an earlier handshake.

import { once } from "node:events";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { Cosigner } from "./cosignature.ts";
import { type Binding, type Frames, Handshake, type Role } from "./handshake.ts";
import { EMPTY } from "./symmetric.ts";

/** Signs as `honest` would have, in the same role of another handshake. */
export async function replaying(honest: Cosigner, role: Role): Promise<Cosigner> {
  const earlier = await earlierBinding(role);
  return { ...honest, sign: (_binding, identityKey) => honest.sign(earlier, identityKey) };
}

/** Runs a handshake in memory. Each side learns what the other's payload was bound to. */
async function earlierBinding(role: Role): Promise<Binding> {
  const side = () =>
    new Handshake<Binding>(true, {
      sign: async () => EMPTY,
      verify: async (_payload, binding) => binding,
    });
  const { port1, port2 } = new MessageChannel();
  const [dialer, listener] = await Promise.all([
    side().initiate(framesOver(port1)),
    side().respond(framesOver(port2)),
  ]);
  port1.close();
  return role === "dialer" ? listener.peer : dialer.peer;
}

function framesOver(port: MessagePort): Frames {
  return {
    read: async () => (await once(port, "message"))[0],
    write: async (message) => port.postMessage(message),
  };
}
