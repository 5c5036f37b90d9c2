// The host contract: a stock js-libp2p host with yamux, ping and a bulk transfer.

import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { generateKeyPairFromSeed } from "@libp2p/crypto/keys";
import type { Connection, Libp2p, PrivateKey, Stream, StreamMuxerFactory } from "@libp2p/interface";
import { mplex } from "@libp2p/mplex";
import { noise } from "@libp2p/noise";
import { type Ping, ping } from "@libp2p/ping";
import { tcp } from "@libp2p/tcp";
import { type ByteStream, byteStream } from "@libp2p/utils";
import { yamux } from "@libp2p/yamux";
import { multiaddr } from "@multiformats/multiaddr";
import { createLibp2p } from "libp2p";
import type { Cosigner } from "./cosignature.ts";
import { CLASSICAL_ID, Encrypter, HYBRID_ID } from "./encrypter.ts";
import { say } from "./output.ts";

const BULK_ID = "/interop-bulk/1.0.0";
const BULK_LENGTH = 10 << 20;
const CHUNK_LENGTH = 128 << 10;

export const SECURITIES = ["hybrid", "stock", "signed", "stripped"] as const;
export type Security = (typeof SECURITIES)[number];

export interface Settings {
  security: Security;
  identitySeed: Uint8Array | undefined;
  /** If set, the host has both muxers. */
  firstMuxer: string | undefined;
  /** These two change only the hybrid handshake. */
  cosigner: Cosigner | undefined;
  inlineMuxer: boolean;
}

interface Host {
  node: Libp2p<{ ping: Ping }>;
  encrypter: Encrypter | undefined;
}

export async function listen(port: number, settings: Settings): Promise<void> {
  const host = await start(settings, [loopback(port)]);
  const incoming = Promise.withResolvers<[ByteStream<Stream>, Connection]>();
  await host.node.handle(BULK_ID, (stream, connection) => {
    incoming.resolve([bulkStream(stream), connection]);
  });
  say("READY", port);

  const [stream, connection] = await incoming.promise;
  const hungUp = once(connection, "close");
  describeConnection(host, connection);
  await receiveBulk(stream);
  await sendBulk(stream);
  await hungUp; // The dialer hangs up once it has read everything.
  await host.node.stop();
}

export async function dial(port: number, settings: Settings, peer: string): Promise<void> {
  const host = await start(settings, []);
  const address = multiaddr(`${loopback(port)}/p2p/${peer}`);
  const connection = await host.node.dial(address);
  describeConnection(host, connection);
  say("PING", await host.node.services.ping.ping(address));

  const stream = bulkStream(await connection.newStream(BULK_ID));
  await sendBulk(stream);
  await receiveBulk(stream);
  await host.node.stop();
}

async function start(settings: Settings, addresses: string[]): Promise<Host> {
  const privateKey = await generateKeyPairFromSeed(
    "Ed25519",
    settings.identitySeed ?? randomBytes(32),
  );
  const encrypter = ownEncrypter(settings, privateKey);
  const own = encrypter ? [() => encrypter] : [];
  const node = await createLibp2p({
    privateKey,
    addresses: { listen: addresses },
    transports: [tcp()],
    connectionEncrypters: encrypter?.protocol === CLASSICAL_ID ? own : [...own, noise()],
    streamMuxers: muxers(settings.firstMuxer),
    services: { ping: ping() },
  });
  say("LOCAL", node.peerId);
  if (settings.cosigner) say("KEY", settings.cosigner.fingerprint);
  return { node, encrypter };
}

function muxers(first: string | undefined): (() => StreamMuxerFactory)[] {
  if (first === undefined) return [yamux()];
  if (first === "yamux") return [yamux(), mplex()];
  if (first === "mplex") return [mplex(), yamux()];
  throw new Error(`--first-muxer must be yamux or mplex, not ${first}`);
}

function ownEncrypter(settings: Settings, key: PrivateKey): Encrypter | undefined {
  const { security, cosigner, inlineMuxer } = settings;
  switch (security) {
    case "hybrid":
      return new Encrypter(key, HYBRID_ID, {
        cosigner,
        muxer: inlineMuxer ? yamux()() : undefined,
      });
    case "signed":
      return new Encrypter(key, CLASSICAL_ID, { signedProtocols: [CLASSICAL_ID] });
    case "stripped":
      return new Encrypter(key, CLASSICAL_ID, { signedProtocols: [HYBRID_ID, CLASSICAL_ID] });
    case "stock":
      return undefined;
  }
}

function loopback(port: number): string {
  return `/ip4/127.0.0.1/tcp/${port}`;
}

function describeConnection({ encrypter }: Host, connection: Connection): void {
  say("PEER", connection.remotePeer);
  say("SECURITY", connection.encryption);
  say("MUXER", connection.multiplexer);
  const remote = encrypter?.remote;
  if (remote?.listedProtocols.length) say("LISTED", remote.listedProtocols.join(" "));
  if (remote?.fingerprint) say("COSIGNED", remote.fingerprint);
}

function bulkStream(stream: Stream): ByteStream<Stream> {
  return byteStream(stream, { maxBufferSize: BULK_LENGTH });
}

async function sendBulk(stream: ByteStream<Stream>): Promise<void> {
  const data = randomBytes(BULK_LENGTH);
  const sent = summary(data);
  for (let offset = 0; offset < data.length; offset += CHUNK_LENGTH) {
    await stream.write(data.subarray(offset, offset + CHUNK_LENGTH));
  }
  say("SENT", sent);
}

async function receiveBulk(stream: ByteStream<Stream>): Promise<void> {
  say("RECV", summary((await stream.read({ bytes: BULK_LENGTH })).subarray()));
}

function summary(data: Uint8Array): string {
  return `${data.length} ${createHash("sha256").update(data).digest("hex")}`;
}
