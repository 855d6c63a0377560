/** What a transfer knows of the attempt that waits for it. */
export interface Waiter {
  /** Aborts when the attempt is over, however it ends. */
  signal: AbortSignal;
  onProgress(): void;
}

/** How many bytes of an attempt's input were on its worker already, and how many it had to fetch. */
export interface Travel {
  localBytes: number;
  fetchedBytes: number;
}
