/** A request that takes no more than this counts as small. */
const SMALL_BYTES = 2 ** 20;
const MAX_WAITING = 100;

/** Bytes that requests take and give back. Small requests may go an eighth over, so that large ones cannot shut them out. */
export class Pool {
  used = 0;
  private readonly waiting = new Set<{ bytes: number; wake(): void }>();

  constructor(readonly capacity: number) {}

  /** Whether the pool may hold `total` bytes, of which a request has `share`. */
  allows(total: number, share: number): boolean {
    return total <= this.capacity + (share <= SMALL_BYTES ? this.capacity / 8 : 0);
  }

  tryTake(bytes: number): boolean {
    if (!this.allows(this.used + bytes, bytes)) return false;
    this.used += bytes;
    return true;
  }

  /** Gives false if there is no room in time, or if too many are waiting already. */
  async take(bytes: number, waitMs: number): Promise<boolean> {
    if (this.tryTake(bytes)) return true;
    if (this.waiting.size >= MAX_WAITING) return false;
    return new Promise((resolve) => {
      const end = (hasRoom: boolean) => {
        clearTimeout(timer);
        this.waiting.delete(waiter);
        resolve(hasRoom);
      };
      const waiter = { bytes, wake: () => end(true) };
      const timer = setTimeout(end, waitMs, false);
      this.waiting.add(waiter);
    });
  }

  giveBack(bytes: number): void {
    this.used -= bytes;
    for (const waiter of this.waiting) if (this.tryTake(waiter.bytes)) waiter.wake();
  }
}
