// The connection after the handshake: each message is one encrypted frame.

import type { AbortOptions, MessageStream } from "@libp2p/interface";
import { AbstractMessageStream, type SendResult } from "@libp2p/utils";
import { Uint8ArrayList } from "uint8arraylist";
import { MAX_FRAME_LENGTH, takeFrames, withLength } from "./frame.ts";
import type { Ciphers } from "./handshake.ts";
import { TAG_LENGTH } from "./symmetric.ts";

export class SecuredStream extends AbstractMessageStream {
  readonly #wire: MessageStream;
  readonly #ciphers: Ciphers;
  readonly #undecrypted = new Uint8ArrayList();

  constructor(wire: MessageStream, ciphers: Ciphers) {
    const maxMessageSize = MAX_FRAME_LENGTH - TAG_LENGTH;
    super({ log: wire.log, direction: wire.direction, maxMessageSize });
    this.#wire = wire;
    this.#ciphers = ciphers;
    wire.addEventListener("message", ({ data }) => this.#receive(data));
    wire.addEventListener("drain", () => this.safeDispatchEvent("drain"));
    wire.addEventListener("close", ({ error }) => this.onTransportClosed(error));
  }

  sendData(plaintext: Uint8ArrayList): SendResult {
    const frame = withLength(this.#ciphers.send.encrypt(plaintext.subarray()));
    return { sentBytes: plaintext.byteLength, canSendMore: this.#wire.send(frame) };
  }

  sendReset(error: Error): void {
    this.#wire.abort(error);
  }

  sendPause(): void {
    this.#wire.pause();
  }

  sendResume(): void {
    this.#wire.resume();
  }

  close(options?: AbortOptions): Promise<void> {
    return this.#wire.close(options);
  }

  #receive(data: Uint8Array | Uint8ArrayList): void {
    this.#undecrypted.append(data);
    try {
      for (const frame of takeFrames(this.#undecrypted)) {
        this.onData(this.#ciphers.receive.decrypt("a transport frame", frame));
      }
    } catch (error) {
      this.abort(error instanceof Error ? error : new Error(String(error)));
    }
  }
}
