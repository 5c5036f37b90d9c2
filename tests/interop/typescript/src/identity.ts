// The libp2p handshake payload, with its extensions.

import { publicKeyFromProtobuf, publicKeyToProtobuf } from "@libp2p/crypto/keys";
import type { PeerId, PrivateKey } from "@libp2p/interface";
import { peerIdFromPublicKey } from "@libp2p/peer-id";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { reader, writer } from "protons-runtime";
import { type Cosigner, verifiedFingerprint } from "./cosignature.ts";
import { withLength } from "./frame.ts";
import type { Binding } from "./handshake.ts";
import { EMPTY } from "./symmetric.ts";

const PAYLOAD = { identityKey: 1, identitySig: 2, extensions: 4 };
const EXTENSIONS = {
  streamMuxers: 2,
  securityProtocols: 4,
  transcriptSig: 5,
  cosignature: 20465,
  unsignedProtocols: 20466,
};
const LENGTH_DELIMITED = 2;

export interface Extensions {
  signedProtocols?: string[];
  muxers?: string[];
  cosigner?: Cosigner;
}

export interface VerifiedPeer {
  id: PeerId;
  listedProtocols: string[];
  muxers: string[];
  fingerprint: string | undefined;
}

export async function signPayload(
  key: PrivateKey,
  { signedProtocols = [], muxers = [], cosigner }: Extensions,
  binding: Binding,
): Promise<Uint8Array> {
  const identityKey = publicKeyToProtobuf(key.publicKey);
  const extensions = muxers.map((id) => field(EXTENSIONS.streamMuxers, utf8ToBytes(id)));
  if (signedProtocols.length > 0) {
    const ids = signedProtocols.map((id) => utf8ToBytes(id));
    extensions.push(
      ...ids.map((id) => field(EXTENSIONS.securityProtocols, id)),
      field(EXTENSIONS.transcriptSig, await key.sign(transcript(binding, ids))),
    );
  }
  if (cosigner) extensions.push(field(EXTENSIONS.cosignature, cosigner.sign(binding, identityKey)));
  return concatBytes(
    field(PAYLOAD.identityKey, identityKey),
    field(PAYLOAD.identitySig, await key.sign(staticKeyClaim(binding))),
    extensions.length > 0 ? field(PAYLOAD.extensions, concatBytes(...extensions)) : EMPTY,
  );
}

export async function verifyPayload(payload: Uint8Array, binding: Binding): Promise<VerifiedPeer> {
  const identityKey = last(payload, PAYLOAD.identityKey);
  const key = publicKeyFromProtobuf(identityKey);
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
  const cosignature = last(extensions, EXTENSIONS.cosignature);
  return {
    id: peerIdFromPublicKey(key),
    listedProtocols: [...ids, ...values(extensions, EXTENSIONS.unsignedProtocols)].map(text),
    muxers: values(extensions, EXTENSIONS.streamMuxers).map(text),
    fingerprint: verifiedFingerprint(cosignature, binding, identityKey),
  };
}

function text(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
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
