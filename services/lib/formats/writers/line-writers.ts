import { KiB } from '../../job/units.js';
import type { ByteSink, RecordWriter } from '../format.js';
import { toFieldText, toJsonText } from '../json-text.js';

const HELD_CHARACTERS = 16 * KiB;
const LINE_BREAK = /[\n\r]/;

/** Gathers lines in a string, so that a record costs no native call and an idle writer holds no buffer. */
abstract class LineWriter implements RecordWriter {
  private held = '';

  constructor(protected readonly sink: ByteSink) {}

  abstract pair(key: unknown, value: unknown): void;
  abstract record(record: unknown): void;

  get heldBytes(): number {
    return this.held.length;
  }

  flush(): void {
    if (this.held === '') return;
    const bytes = Buffer.from(this.held);
    this.held = '';
    this.sink(bytes);
  }

  end(): void {
    this.flush();
  }

  protected line(text: string): void {
    this.held += text + '\n';
    if (this.held.length >= HELD_CHARACTERS) this.flush();
  }
}

export class TextWriter extends LineWriter {
  pair(key: unknown, value: unknown): void {
    this.line(value === undefined ? oneLine(key) : `${oneLine(key)} ${oneLine(value)}`);
  }

  record(record: unknown): void {
    this.line(oneLine(record));
  }

  readonly lines: ByteSink = (bytes) => {
    this.flush();
    this.sink(bytes);
  };
}

export class JsonLineWriter extends LineWriter {
  pair(key: unknown, value: unknown): void {
    this.line(`{"key":${toJsonText(key)}${value === undefined ? '' : `,"value":${toJsonText(value)}`}}`);
  }

  record(record: unknown): void {
    this.line(typeof record === 'string' ? oneLine(record) : toJsonText(record));
  }
}

/** Takes no string for a finished line. */
export class JsonValueWriter extends JsonLineWriter {
  override record(record: unknown): void {
    this.line(toJsonText(record));
  }
}

export class TypedJsonWriter extends LineWriter {
  constructor(
    sink: ByteSink,
    private readonly encode: (row: unknown) => string,
  ) {
    super(sink);
  }

  pair(key: unknown, value: unknown): void {
    this.record({ key, value });
  }

  record(record: unknown): void {
    this.line(this.encode(record));
  }
}

export class BytesWriter implements RecordWriter {
  constructor(private readonly sink: ByteSink) {}

  pair(): void {
    throw new TypeError("the output 'bytes' has no form for pairs: call write with a string or a Buffer");
  }

  record(record: unknown): void {
    if (typeof record === 'string') this.sink(Buffer.from(toFieldText(record)));
    else if (ArrayBuffer.isView(record)) this.sink(new Uint8Array(record.buffer, record.byteOffset, record.byteLength));
    else throw new TypeError("the output 'bytes' takes only strings and Buffers");
  }

  end(): void {}
}

export function oneLine(value: unknown): string {
  if (typeof value === 'string' && LINE_BREAK.test(value)) {
    throw new TypeError(
      `cannot write ${JSON.stringify(value.slice(0, 60))} as a line, because it holds a line break; ` +
        "use output: 'jsonl', with emit or with an object passed to write",
    );
  }
  return toFieldText(value);
}
