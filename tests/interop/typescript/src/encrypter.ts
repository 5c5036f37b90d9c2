// The handshake as a js-libp2p connection encrypter.

import type {
  ConnectionEncrypter,
  MessageStream,
  PrivateKey,
  SecureConnectionOptions,
  SecuredConnection,
  StreamMuxerFactory,
} from "@libp2p/interface";
import { byteStream } from "@libp2p/utils";
import { PREFIX_LENGTH, withLength } from "./frame.ts";
import { Handshake } from "./handshake.ts";
import { type Extensions, signPayload, type VerifiedPeer, verifyPayload } from "./identity.ts";
import { SecuredStream } from "./stream.ts";

export const HYBRID_ID = "/noise-mlkem768-hfs/0.2.0";
export const CLASSICAL_ID = "/noise";

/** With a `muxer`, it is agreed on inside the handshake if the other side lists it too. */
export type Options = Omit<Extensions, "muxers"> & { muxer?: StreamMuxerFactory };

/**
 * The hybrid handshake, or `/noise` with the downgrade fields.
 *
 * It verifies what the other side signed, and records it. Judging it is left to the runner.
 */
export class Encrypter implements ConnectionEncrypter {
  readonly protocol: string;
  readonly #key: PrivateKey;
  readonly #options: Options;
  remote: VerifiedPeer | undefined;

  constructor(key: PrivateKey, protocol: string, options: Options = {}) {
    this.protocol = protocol;
    this.#key = key;
    this.#options = options;
  }

  secureOutbound(
    wire: MessageStream,
    options?: SecureConnectionOptions,
  ): Promise<SecuredConnection> {
    return this.#secure("initiate", wire, options);
  }

  secureInbound(
    wire: MessageStream,
    options?: SecureConnectionOptions,
  ): Promise<SecuredConnection> {
    return this.#secure("respond", wire, options);
  }

  async #secure(
    role: "initiate" | "respond",
    wire: MessageStream,
    { remotePeer, signal }: SecureConnectionOptions = {},
  ): Promise<SecuredConnection> {
    const { muxer } = this.#options;
    const extensions = { ...this.#options, muxers: muxer && [muxer.protocol] };
    const handshake = new Handshake<VerifiedPeer>(this.protocol === HYBRID_ID, {
      sign: (binding) => signPayload(this.#key, extensions, binding),
      verify: async (payload, binding) => {
        const peer = await verifyPayload(payload, binding);
        if (remotePeer && !remotePeer.equals(peer.id)) {
          throw new Error(`dialed ${remotePeer} but reached ${peer.id}`);
        }
        return peer;
      },
    });
    const bytes = byteStream(wire);
    const session = await handshake[role]({
      write: (message) => bytes.write(withLength(message), { signal }),
      read: async () => {
        const prefix = await bytes.read({ bytes: PREFIX_LENGTH, signal });
        return (await bytes.read({ bytes: prefix.getUint16(0, false), signal })).slice();
      },
    });
    this.remote = session.peer;
    return {
      connection: new SecuredStream(bytes.unwrap(), session),
      remotePeer: session.peer.id,
      streamMuxer: muxer && session.peer.muxers.includes(muxer.protocol) ? muxer : undefined,
    };
  }
}
