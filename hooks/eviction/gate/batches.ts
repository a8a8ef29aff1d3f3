interface Waiter<Item, Result> {
  item: Item;
  resolve: (result: Result | undefined) => void;
  reject: (error: unknown) => void;
}

/** Runs one batch at a time for each key. Items that arrive meanwhile make up the next batch. */
export class Batches<Item, Result> {
  private readonly queues = new Map<string, Waiter<Item, Result>[]>();

  /** `run` gives the results in the order of the items. `hasWaited` is false for a key that was idle. */
  constructor(private readonly run: (items: Item[], hasWaited: boolean) => Promise<Result[]>) {}

  add(key: string, item: Item): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      const queue = this.queues.get(key);
      if (queue) queue.push({ item, resolve, reject });
      else void this.drain(key, [{ item, resolve, reject }]);
    });
  }

  private async drain(key: string, queue: Waiter<Item, Result>[]): Promise<void> {
    this.queues.set(key, queue);
    for (let hasWaited = false; queue.length > 0; hasWaited = true) {
      const batch = queue.splice(0);
      const items = batch.map(({ item }) => item);
      await this.run(items, hasWaited).then(
        (results) => batch.forEach(({ resolve }, index) => resolve(results[index])),
        (error: unknown) => batch.forEach(({ reject }) => reject(error)),
      );
    }
    this.queues.delete(key);
  }
}
