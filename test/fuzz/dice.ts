export class Dice {
  constructor(private state: number) {}

  /** SplitMix32, which gives unrelated series for neighbouring seeds. */
  below(bound: number): number {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) % bound;
  }

  oneIn(times: number): boolean {
    return this.below(times) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  upTo<Item>(most: number, make: () => Item): Item[] {
    return Array.from({ length: this.below(most + 1) }, make);
  }

  /** Replaces, inserts or removes a few bytes. New ones come from `marks`, which is Latin-1, or are any at all. */
  damage(bytes: Buffer, marks: string): Buffer {
    let damaged = bytes;
    for (let left = 1 + this.below(3); left > 0; left--) {
      const at = this.below(damaged.length + 1);
      const added = this.oneIn(3) ? [] : [this.oneIn(5) ? this.below(256) : marks.charCodeAt(this.below(marks.length))];
      damaged = Buffer.concat([damaged.subarray(0, at), Buffer.from(added), damaged.subarray(at + this.below(2))]);
    }
    return damaged;
  }
}
