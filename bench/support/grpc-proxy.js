import { once } from 'node:events';
import { connect, constants, createServer } from 'node:http2';

/** A loopback proxy before Temporal that counts the calls of one gRPC method that are open at once. */
export async function countingProxy(address, method) {
  const upstream = connect(`http://${address}`);
  const counts = { open: 0, peak: 0 };
  const server = createServer().on('stream', (stream, headers) => {
    if (headers[':path'].endsWith(`/${method}`)) {
      counts.peak = Math.max(counts.peak, ++counts.open);
      stream.once('close', () => counts.open--);
    }
    const request = upstream.request(headers);
    let trailers = {};
    request.on('trailers', (received) => (trailers = received));
    request.on('response', (answer) => {
      if (stream.closed) return;
      // An error comes as headers alone.
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      stream.once('wantTrailers', () => stream.sendTrailers(trailers));
      request.pipe(stream);
    });
    request.on('error', () => stream.close(constants.NGHTTP2_INTERNAL_ERROR));
    stream.on('error', () => undefined).once('close', () => request.close(constants.NGHTTP2_CANCEL));
    stream.pipe(request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${server.address().port}`, counts };
}
