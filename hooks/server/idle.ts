// The API server may send a call on an idle connection just as we close that. It then fails open, since it repeats a call
// only if the answer has `Retry-After`. So such an answer goes first. If no call is on its way, the API server drops it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';

const TRY_AGAIN =
  'HTTP/1.1 503 Service Unavailable\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';

/**
 * Ends each connection that has brought no call in its first `unusedMs`. Gives a function that ends all the idle ones, and
 * resolves once their callers have closed them.
 */
export function followIdleConnections(server: Server, unusedMs: number): () => Promise<void> {
  /** With the timer of a connection that has not been used yet. */
  const idle = new Map<Socket, NodeJS.Timeout | undefined>();
  function forget(socket: Socket) {
    clearTimeout(idle.get(socket));
    idle.delete(socket);
  }

  server.on('secureConnection', (socket: Socket) => {
    socket.once('close', () => forget(socket));
    idle.set(
      socket,
      setTimeout(() => void dismiss(socket), unusedMs),
    );
  });

  server.prependListener('request', ({ socket }: IncomingMessage, response: ServerResponse) => {
    forget(socket);
    response.once('finish', () => socket.writable && idle.set(socket, undefined));
  });

  return async () => {
    await Promise.all([...idle.keys()].map(dismiss));
  };
}

async function dismiss(socket: Socket): Promise<void> {
  if (socket.writable) await new Promise((resolve) => socket.end(TRY_AGAIN).once('close', resolve));
}
