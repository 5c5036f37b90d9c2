// Noise §5.1 and §5.2, for ChaChaPoly and SHA-256.

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";

export const EMPTY: Uint8Array = new Uint8Array();
export const TAG_LENGTH = 16;
const HASH_LENGTH = 32;

export class CipherState {
  readonly #key: Uint8Array;
  #counter = 0n;

  constructor(key: Uint8Array) {
    this.#key = key;
  }

  encrypt(plaintext: Uint8Array, associated = EMPTY): Uint8Array {
    return chacha20poly1305(this.#key, this.#nextNonce(), associated).encrypt(plaintext);
  }

  decrypt(what: string, ciphertext: Uint8Array, associated = EMPTY): Uint8Array {
    try {
      return chacha20poly1305(this.#key, this.#nextNonce(), associated).decrypt(ciphertext);
    } catch (cause) {
      throw new Error(`${what} failed authentication`, { cause });
    }
  }

  #nextNonce(): Uint8Array {
    const nonce = new Uint8Array(12);
    new DataView(nonce.buffer).setBigUint64(4, this.#counter++, true);
    return nonce;
  }
}

export class SymmetricState {
  hash: Uint8Array;
  #chainingKey: Uint8Array;
  #cipher: CipherState | undefined;

  constructor(suiteName: string) {
    const name = utf8ToBytes(suiteName.padEnd(HASH_LENGTH, "\0"));
    this.hash = name.length > HASH_LENGTH ? sha256(name) : name;
    this.#chainingKey = this.hash;
    this.mixHash(EMPTY); // An empty prologue is hashed too.
  }

  mixHash(data: Uint8Array): void {
    this.hash = sha256(concatBytes(this.hash, data));
  }

  mixKey(secret: Uint8Array): void {
    const [chainingKey, key] = this.#derivePair(secret);
    this.#chainingKey = chainingKey;
    this.#cipher = new CipherState(key);
  }

  encryptAndHash(plaintext: Uint8Array): Uint8Array {
    const sent = this.#cipher?.encrypt(plaintext, this.hash) ?? plaintext;
    this.mixHash(sent);
    return sent;
  }

  decryptAndHash(what: string, received: Uint8Array): Uint8Array {
    const plaintext = this.#cipher?.decrypt(what, received, this.hash) ?? received;
    this.mixHash(received);
    return plaintext;
  }

  split(): [CipherState, CipherState] {
    const [first, second] = this.#derivePair(EMPTY);
    return [new CipherState(first), new CipherState(second)];
  }

  #derivePair(secret: Uint8Array): [Uint8Array, Uint8Array] {
    const output = hkdf(sha256, secret, this.#chainingKey, EMPTY, 2 * HASH_LENGTH);
    return [output.slice(0, HASH_LENGTH), output.slice(HASH_LENGTH)];
  }
}
