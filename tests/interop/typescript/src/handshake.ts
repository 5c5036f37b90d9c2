// The XXhfs pattern, and XX as the same pattern without `e1` and `ekem1`.

import { x25519 } from "@noble/curves/ed25519.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { ml_kem768 } from "@noble/post-quantum/ml-kem.js";
import { type CipherState, EMPTY, SymmetricState, TAG_LENGTH } from "./symmetric.ts";

const HYBRID_NAME = "Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256";
const CLASSICAL_NAME = "Noise_XX_25519_ChaChaPoly_SHA256";

const DH_LENGTH = 32;
const KEM_KEY_LENGTH = 1184;
const KEM_CIPHERTEXT_LENGTH = 1088;

export interface Frames {
  read(): Promise<Uint8Array>;
  write(message: Uint8Array): Promise<void>;
}

export type Role = "dialer" | "listener";

/** What a payload is bound to: its sender, their static key and the hash it is encrypted under. */
export interface Binding {
  sender: Role;
  staticKey: Uint8Array;
  hash: Uint8Array;
}

export interface Payloads<Peer> {
  sign(binding: Binding): Promise<Uint8Array>;
  verify(payload: Uint8Array, binding: Binding): Promise<Peer>;
}

export interface Ciphers {
  send: CipherState;
  receive: CipherState;
}

export interface Session<Peer> extends Ciphers {
  peer: Peer;
}

/** A received handshake message, consumed from the front. */
class Message {
  readonly name: string;
  unread: Uint8Array;

  constructor(letter: string, data: Uint8Array) {
    this.name = `message ${letter}`;
    this.unread = data;
  }

  take(length: number): Uint8Array {
    if (this.unread.length < length) throw new Error(`${this.name} is too short`);
    const taken = this.unread.subarray(0, length);
    this.unread = this.unread.subarray(length);
    return taken;
  }
}

/** One handshake, in either role. */
export class Handshake<Peer> {
  readonly #static = x25519.keygen();
  readonly #ephemeral = x25519.keygen();
  readonly #hybrid: boolean;
  readonly #payloads: Payloads<Peer>;
  readonly #state: SymmetricState;

  constructor(hybrid: boolean, payloads: Payloads<Peer>) {
    this.#hybrid = hybrid;
    this.#payloads = payloads;
    this.#state = new SymmetricState(hybrid ? HYBRID_NAME : CLASSICAL_NAME);
  }

  async initiate(frames: Frames): Promise<Session<Peer>> {
    const state = this.#state;
    const kem = this.#hybrid ? ml_kem768.keygen() : undefined;

    const e = this.#writeEphemeral();
    const e1 = kem ? state.encryptAndHash(kem.publicKey) : EMPTY;
    await frames.write(concatBytes(e, e1, state.encryptAndHash(EMPTY)));

    const b = new Message("B", await frames.read());
    const remoteEphemeral = this.#readEphemeral(b);
    this.#mixDh(this.#ephemeral.secretKey, remoteEphemeral);
    if (kem) {
      const ciphertext = state.decryptAndHash(b.name, b.take(KEM_CIPHERTEXT_LENGTH + TAG_LENGTH));
      state.mixKey(ml_kem768.decapsulate(ciphertext, kem.secretKey));
    }
    const peer = await this.#readIdentity("listener", b);

    await frames.write(await this.#writeIdentity("dialer", remoteEphemeral));
    const [send, receive] = state.split();
    return { peer, send, receive };
  }

  async respond(frames: Frames): Promise<Session<Peer>> {
    const state = this.#state;

    const a = new Message("A", await frames.read());
    const remoteEphemeral = this.#readEphemeral(a);
    const kemKey = this.#hybrid ? state.decryptAndHash(a.name, a.take(KEM_KEY_LENGTH)) : undefined;
    state.decryptAndHash(a.name, a.unread);

    const e = this.#writeEphemeral();
    this.#mixDh(this.#ephemeral.secretKey, remoteEphemeral);
    const ekem1 = kemKey ? this.#writeKemCiphertext(kemKey) : EMPTY;
    const identity = await this.#writeIdentity("listener", remoteEphemeral);
    await frames.write(concatBytes(e, ekem1, identity));

    const peer = await this.#readIdentity("dialer", new Message("C", await frames.read()));
    const [receive, send] = state.split();
    return { peer, send, receive };
  }

  #writeEphemeral(): Uint8Array {
    this.#state.mixHash(this.#ephemeral.publicKey);
    return this.#ephemeral.publicKey;
  }

  #readEphemeral(message: Message): Uint8Array {
    const key = message.take(DH_LENGTH);
    this.#state.mixHash(key);
    return key;
  }

  #mixDh(secretKey: Uint8Array, publicKey: Uint8Array): void {
    this.#state.mixKey(x25519.getSharedSecret(secretKey, publicKey));
  }

  #writeKemCiphertext(encapsulationKey: Uint8Array): Uint8Array {
    const { cipherText, sharedSecret } = ml_kem768.encapsulate(encapsulationKey);
    const sealed = this.#state.encryptAndHash(cipherText);
    this.#state.mixKey(sharedSecret);
    return sealed;
  }

  /** `s`, its DH with the remote ephemeral key, and the payload. */
  async #writeIdentity(sender: Role, remoteEphemeral: Uint8Array): Promise<Uint8Array> {
    const staticKey = this.#static.publicKey;
    const sealed = this.#state.encryptAndHash(staticKey);
    this.#mixDh(this.#static.secretKey, remoteEphemeral);
    const payload = await this.#payloads.sign({ sender, staticKey, hash: this.#state.hash });
    return concatBytes(sealed, this.#state.encryptAndHash(payload));
  }

  #readIdentity(sender: Role, message: Message): Promise<Peer> {
    const state = this.#state;
    const staticKey = state.decryptAndHash(message.name, message.take(DH_LENGTH + TAG_LENGTH));
    this.#mixDh(this.#ephemeral.secretKey, staticKey);
    const binding = { sender, staticKey, hash: state.hash };
    return this.#payloads.verify(state.decryptAndHash(message.name, message.unread), binding);
  }
}
