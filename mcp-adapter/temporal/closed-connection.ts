import { InterceptingCall, Metadata, status, type Interceptor } from '@grpc/grpc-js';

type Call = ConstructorParameters<typeof InterceptingCall>[0];

const ignore = (): void => undefined;

const CANCELLED_CALL: Call = {
  start(_metadata, listener) {
    // As gRPC ends any call that fails: no message, and then the status.
    setImmediate(() => {
      listener?.onReceiveMessage?.(null);
      listener?.onReceiveStatus?.({
        code: status.CANCELLED,
        details: 'The connection is closed.',
        metadata: new Metadata(),
      });
    });
  },
  cancelWithStatus: ignore,
  sendMessageWithContext: ignore,
  sendMessage: ignore,
  startRead: ignore,
  halfClose: ignore,
  getPeer: () => 'unknown',
  getAuthContext: () => null,
};

/**
 * The last interceptor of a connection. gRPC throws at a call on a closed channel, and a retry or a call that has
 * waited for its turn is made from a timer, where that would end the process.
 */
export function cancelledOnceClosed(isClosed: () => boolean): Interceptor {
  return (options, next) => new InterceptingCall(isClosed() ? CANCELLED_CALL : next(options));
}
