// The libp2p handshake payload, with the signed protocol list of the downgrade check.

import { publicKeyFromProtobuf, publicKeyToProtobuf } from "@libp2p/crypto/keys";
import type { PeerId, PrivateKey } from "@libp2p/interface";
import { peerIdFromPublicKey } from "@libp2p/peer-id";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { reader, writer } from "protons-runtime";
import { withLength } from "./frame.ts";
import type { Binding } from "./handshake.ts";
import { EMPTY } from "./symmetric.ts";

const PAYLOAD = { identityKey: 1, identitySig: 2, extensions: 4 };
const EXTENSIONS = { securityProtocols: 4, transcriptSig: 5 };
const LENGTH_DELIMITED = 2;

export interface VerifiedPeer {
  id: PeerId;
  signedProtocols: string[];
}

export async function signPayload(
  key: PrivateKey,
  protocols: string[],
  binding: Binding,
): Promise<Uint8Array> {
  const identity = concatBytes(
    field(PAYLOAD.identityKey, publicKeyToProtobuf(key.publicKey)),
    field(PAYLOAD.identitySig, await key.sign(staticKeyClaim(binding))),
  );
  if (protocols.length === 0) return identity;
  const ids = protocols.map((id) => utf8ToBytes(id));
  const extensions = concatBytes(
    ...ids.map((id) => field(EXTENSIONS.securityProtocols, id)),
    field(EXTENSIONS.transcriptSig, await key.sign(transcript(binding, ids))),
  );
  return concatBytes(identity, field(PAYLOAD.extensions, extensions));
}

export async function verifyPayload(payload: Uint8Array, binding: Binding): Promise<VerifiedPeer> {
  const key = publicKeyFromProtobuf(last(payload, PAYLOAD.identityKey));
  if (!(await key.verify(staticKeyClaim(binding), last(payload, PAYLOAD.identitySig)))) {
    throw new Error("identity_sig is not valid");
  }
  const extensions = last(payload, PAYLOAD.extensions);
  const ids = values(extensions, EXTENSIONS.securityProtocols);
  const signature = last(extensions, EXTENSIONS.transcriptSig);
  if ((ids.length === 0) !== (signature.length === 0)) {
    throw new Error("security_protocols and transcript_sig must come together");
  }
  if (ids.length > 0 && !(await key.verify(transcript(binding, ids), signature))) {
    throw new Error("transcript_sig is not valid");
  }
  const signedProtocols = ids.map((id) => new TextDecoder().decode(id));
  return { id: peerIdFromPublicKey(key), signedProtocols };
}

function staticKeyClaim({ staticKey }: Binding): Uint8Array {
  return concatBytes(utf8ToBytes("noise-libp2p-static-key:"), staticKey);
}

function transcript({ hash }: Binding, ids: Uint8Array[]): Uint8Array {
  const listed = ids.map((id) => withLength(id).subarray());
  return concatBytes(utf8ToBytes("noise-libp2p-transcript:"), hash, ...listed);
}

function tagOf(fieldNumber: number): number {
  return (fieldNumber << 3) | LENGTH_DELIMITED;
}

function field(fieldNumber: number, value: Uint8Array): Uint8Array {
  return writer().uint32(tagOf(fieldNumber)).bytes(value).finish();
}

function values(message: Uint8Array, fieldNumber: number): Uint8Array[] {
  const input = reader(message);
  const found: Uint8Array[] = [];
  while (input.pos < input.len) {
    const tag = input.uint32();
    if (tag === tagOf(fieldNumber)) found.push(input.bytes());
    else input.skipType(tag & 7);
  }
  return found;
}

function last(message: Uint8Array, fieldNumber: number): Uint8Array {
  return values(message, fieldNumber).at(-1) ?? EMPTY;
}
