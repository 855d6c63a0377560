/** A call that breaks the protocol, or that cannot be served. It changes nothing. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly reason: 'unknown' | 'invalid' | 'unfit' | 'busy',
    message: string,
  ) {
    super(message);
  }
}
