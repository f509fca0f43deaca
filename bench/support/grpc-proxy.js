import { once } from 'node:events';
import { connect, constants, createServer } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

const UNAVAILABLE = { ':status': 200, 'content-type': 'application/grpc', 'grpc-status': 14, 'grpc-message': 'lost' };

/** A gRPC message follows a byte that says whether it is compressed, and four of length. */
const messageOf = (body) => (body[0] === 1 ? gunzipSync(body.subarray(5)) : body.subarray(5));

/**
 * A loopback proxy before Temporal that counts all calls, and those of one gRPC method that are open at once.
 * A method that is added to `unanswered` reaches Temporal, but its answer is lost.
 * `loseNextAnswer(method, meanwhile, passes)` lets that many answers pass, loses one, and tells the caller so once `meanwhile()` has ended.
 * A request that holds `refusedText` is refused as an invalid argument, and does not reach Temporal.
 * Nor does a call for whose method the function given to `refuse` returns a gRPC status.
 */
export async function countingProxy(address, method, { refusedText } = {}) {
  let upstream = connect(`http://${address}`);
  const counts = { open: 0, peak: 0, byMethod: {} };
  const unanswered = new Set();
  const lostOnce = new Map();
  let statusOf = () => undefined;
  let reason;
  const server = createServer().on('stream', (stream, headers) => {
    const called = headers[':path'].split('/').at(-1);
    counts.byMethod[called] = (counts.byMethod[called] ?? 0) + 1;
    const status = statusOf(called);
    if (status) {
      stream.on('error', () => undefined).resume();
      return stream.respond({ ...UNAVAILABLE, 'grpc-status': status, 'grpc-message': reason }, { endStream: true });
    }
    if (called === method) {
      counts.peak = Math.max(counts.peak, ++counts.open);
      stream.once('close', () => counts.open--);
    }
    // Temporal closes a connection after some minutes.
    if (upstream.closed || upstream.destroyed) upstream = connect(`http://${address}`);
    const request = upstream.request(headers);
    let trailers = {};
    request.on('trailers', (received) => (trailers = received));
    request.on('response', (answer) => {
      if (stream.closed) return;
      if (unanswered.has(called)) return stream.respond(UNAVAILABLE, { endStream: true });
      const loss = lostOnce.get(called);
      if (loss && loss.passes-- === 0) {
        lostOnce.delete(called);
        return loss.meanwhile().finally(() => stream.respond(UNAVAILABLE, { endStream: true }));
      }
      // An error comes as headers alone.
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      stream.once('wantTrailers', () => stream.sendTrailers(trailers));
      request.pipe(stream);
    });
    request.on('error', () => stream.close(constants.NGHTTP2_INTERNAL_ERROR));
    stream.on('error', () => undefined).once('close', () => request.close(constants.NGHTTP2_CANCEL));
    if (refusedText === undefined) return void stream.pipe(request);
    const refusal = { ...UNAVAILABLE, 'grpc-status': 3, 'grpc-message': `${refusedText} is refused` };
    buffer(stream)
      .then((body) =>
        messageOf(body).includes(refusedText) ? stream.respond(refusal, { endStream: true }) : request.end(body),
      )
      // The caller has hung up.
      .catch(() => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function close() {
    server.close();
    upstream.destroy();
  }
  const loseNextAnswer = (name, meanwhile = async () => {}, passes = 0) =>
    void lostOnce.set(name, { meanwhile, passes });
  const refuse = (decide, message = 'refused') => void ([statusOf, reason] = [decide, message]);
  return { address: `127.0.0.1:${server.address().port}`, counts, unanswered, loseNextAnswer, refuse, close };
}
