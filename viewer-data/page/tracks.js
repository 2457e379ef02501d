// Reads the tracks that viewer-data/src/model/track.rs packs. A block is decoded when it is first asked for.

const LAST_DIGITS = "(".charCodeAt(0);
const EARLIER_DIGITS = "^".charCodeAt(0);

function numbersIn(text) {
  const numbers = [];
  for (let at = 0, number = 0, worth = 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= EARLIER_DIGITS) {
      number += (code - EARLIER_DIGITS) * worth;
      worth *= 32;
    } else {
      numbers.push(number + (code - LAST_DIGITS) * worth);
      [number, worth] = [0, 1];
    }
  }
  return numbers;
}

/** The length that two ranges share. */
export const overlapOf = ([start, end], [from, to]) => Math.max(Math.min(end, to) - Math.max(start, from), 0);

const isIn = ({ start, end }, [from, to]) => start < to && (end > from || start >= from);

export class Track {
  #blocks;
  #make;
  #decoded = [];

  /** `make(start, end, own)` makes an item, with that `start` and `end`, of its own numbers. */
  constructor(blocks, make) {
    this.#blocks = blocks ?? [];
    this.#make = make;
  }

  #itemsOf(position) {
    if (this.#decoded[position]) return this.#decoded[position];
    const block = this.#blocks[position];
    const [numbers, items] = [numbersIn(block.text), []];
    const width = numbers.length / block.count;
    for (let at = 0, end = block.start; at < numbers.length; at += width) {
      const start = end + (numbers[at] % 2 ? -(numbers[at] + 1) : numbers[at]) / 2;
      end = start + numbers[at + 1];
      items.push(this.#make(start, end, numbers.slice(at + 2, at + width)));
    }
    return (this.#decoded[position] = items);
  }

  /** Those that overlap the range, uncut and in order of start. */
  itemsIn(range) {
    const found = [];
    this.#blocks.forEach((block, position) => {
      if (isIn(block, range)) this.#itemsOf(position).forEach((item) => isIn(item, range) && found.push(item));
    });
    return found;
  }

  /** Decodes nothing. */
  roughCountIn(range) {
    const inside = ({ start, end, count }) => (count * overlapOf([start, end], range)) / (end - start || 1);
    return this.#blocks.reduce((sum, block) => sum + inside(block), 0);
  }

  /** The items that start at the time or later, in order. With a `direction` of -1, at it or earlier, backwards. */
  *from(time, direction = 1) {
    const begun = this.#blocks.findLastIndex(({ start }) => (direction > 0 ? start < time : start <= time));
    for (let position = Math.max(begun, 0); this.#blocks[position]; position += direction) {
      const items = this.#itemsOf(position).filter(({ start }) => (start - time) * direction >= 0);
      yield* direction > 0 ? items : items.reverse();
    }
  }
}
