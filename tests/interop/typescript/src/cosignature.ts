// The ML-DSA-65 co-signature: a public key, then its signature over the handshake.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { ml_dsa65 } from "@noble/post-quantum/ml-dsa.js";
import type { Binding } from "./handshake.ts";

const PUBLIC_KEY_LENGTH = 1952;
const SIGNATURE_LENGTH = 3309;
const ROLE_BYTE = { dialer: 0, listener: 1 };

export interface Cosigner {
  fingerprint: string;
  /** The value of the extension field. */
  sign(binding: Binding, identityKey: Uint8Array): Uint8Array;
}

export function cosignerFromSeed(seed: Uint8Array): Cosigner {
  const { publicKey, secretKey } = ml_dsa65.keygen(seed);
  return {
    fingerprint: fingerprintOf(publicKey),
    sign: (binding, identityKey) =>
      concatBytes(publicKey, ml_dsa65.sign(signedBytes(binding, identityKey), secretKey)),
  };
}

/** A field of the wrong length, or one that does not verify, counts as no key. */
export function verifiedFingerprint(
  field: Uint8Array,
  binding: Binding,
  identityKey: Uint8Array,
): string | undefined {
  if (field.length !== PUBLIC_KEY_LENGTH + SIGNATURE_LENGTH) return undefined;
  const publicKey = field.subarray(0, PUBLIC_KEY_LENGTH);
  const signature = field.subarray(PUBLIC_KEY_LENGTH);
  const valid = ml_dsa65.verify(signature, signedBytes(binding, identityKey), publicKey);
  return valid ? fingerprintOf(publicKey) : undefined;
}

function signedBytes({ sender, hash }: Binding, identityKey: Uint8Array): Uint8Array {
  const role = Uint8Array.of(ROLE_BYTE[sender]);
  return concatBytes(utf8ToBytes("noise-libp2p-ml-dsa-65:"), role, hash, identityKey);
}

function fingerprintOf(publicKey: Uint8Array): string {
  return `ml-dsa-65:${bytesToHex(sha256(publicKey))}`;
}
