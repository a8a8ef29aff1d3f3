// The API server may send a call on an idle connection just as we close that. It then fails open, since it repeats a call
// only if the answer has `Retry-After`. So such an answer goes first. If no call is on its way, the API server drops it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';

const TRY_AGAIN =
  'HTTP/1.1 503 Service Unavailable\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';

/**
 * Ends each connection that brings no call within `unusedMs`. Gives a function that ends all idle connections, and
 * resolves once their callers have closed them.
 */
export function followIdleConnections(server: Server, unusedMs: number): () => Promise<void> {
  const idle = new Set<Socket>();

  server.on('secureConnection', (socket: Socket) => {
    idle.add(socket);
    socket.once('close', () => idle.delete(socket));
    // If we have been busy, a call may be waiting to be read. That comes between the timer and the immediate.
    setTimeout(setImmediate, unusedMs, () => socket.bytesRead === 0 && dismiss(socket)).unref();
  });

  server.prependListener('request', ({ socket }: IncomingMessage, response: ServerResponse) => {
    idle.delete(socket);
    response.once('finish', () => socket.writable && idle.add(socket));
  });

  return async () => {
    await Promise.all([...idle].map(dismiss));
  };
}

async function dismiss(socket: Socket): Promise<void> {
  if (socket.writable) await new Promise((resolve) => socket.end(TRY_AGAIN).once('close', resolve));
}
