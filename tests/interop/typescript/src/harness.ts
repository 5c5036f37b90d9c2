// The harness contract: the handshake straight on TCP, then one greeting each way.

import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { generateKeyPair } from "@libp2p/crypto/keys";
import type { MessageStream } from "@libp2p/interface";
import { peerIdFromPrivateKey } from "@libp2p/peer-id";
import { type ByteStream, byteStream } from "@libp2p/utils";
import { Encrypter, HYBRID_ID } from "./encrypter.ts";
import { say } from "./output.ts";
import { SocketStream } from "./socket.ts";

const LOOPBACK = "127.0.0.1";
const GREETING = "hello from JS";
const MAX_GREETING_LENGTH = 1024;
const CLOSE_WAIT_MS = 5000;

export async function listen(port: number): Promise<void> {
  const encrypter = await announceIdentity();
  const server = createServer().listen(port, LOOPBACK);
  await once(server, "listening");
  say("READY", port);
  const [socket] = (await once(server, "connection")) as [Socket];
  server.close();

  const secured = await encrypter.secureInbound(new SocketStream(socket, "inbound"));
  say("PEER", secured.remotePeer);
  const stream = byteStream(secured.connection);
  await sendGreeting(stream);
  await receiveGreeting(stream);
  await secured.connection.close();
}

export async function dial(port: number): Promise<void> {
  const encrypter = await announceIdentity();
  const socket = connect(port, LOOPBACK);
  await once(socket, "connect");
  const closed = new Promise((resolve) => socket.once("close", resolve));

  const secured = await encrypter.secureOutbound(new SocketStream(socket, "outbound"));
  say("PEER", secured.remotePeer);
  const stream = byteStream(secured.connection);
  await receiveGreeting(stream);
  await sendGreeting(stream);
  await Promise.race([closed, sleep(CLOSE_WAIT_MS)]);
}

async function announceIdentity(): Promise<Encrypter> {
  const key = await generateKeyPair("Ed25519");
  say("LOCAL", peerIdFromPrivateKey(key));
  return new Encrypter(key, HYBRID_ID);
}

async function sendGreeting(stream: ByteStream<MessageStream>): Promise<void> {
  await stream.write(Buffer.from(`${GREETING}\n`));
  say("SENT", GREETING);
}

async function receiveGreeting(stream: ByteStream<MessageStream>): Promise<void> {
  const line: number[] = [];
  while (line.length < MAX_GREETING_LENGTH) {
    const byte = (await stream.read({ bytes: 1 })).get(0);
    if (byte === "\n".charCodeAt(0)) return say("RECV", Buffer.from(line));
    line.push(byte);
  }
  throw new Error(`no newline in the first ${MAX_GREETING_LENGTH} bytes of the greeting`);
}
