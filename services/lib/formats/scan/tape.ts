// What the scanners in wasm/text and their callers agree on. It is compiled as AssemblyScript too.
//
// A scanner follows a plan, which has a node for each value that is wanted. For each record it writes a head and one
// cell per node to the tape. Sizes and members count 32-bit words; places in the text count bytes from its start.

export const HEAD_WORDS = 4;
export const HEAD_STATUS = 0;
export const HEAD_START = 1;
export const HEAD_END = 2;
/** How many lines lie before the record in the text. */
export const HEAD_LINE = 3;

// A status is 0 for a plain record. Otherwise it has these bits.
export const MALFORMED = 1;
export const HAS_LINE_BREAKS = 2;
export const TEXT_AFTER_QUOTE = 4;
/** The field with text after its quote has line breaks too. */
export const STRAY_QUOTE = 8;
export const WRONG_WIDTH = 16;
export const NAMELESS_VALUE = 32;
/** The bits from here on hold the number of the field at fault or, with `WRONG_WIDTH`, that of all fields. */
export const FIELD_SHIFT = 6;

export const CELL_WORDS = 4;
export const CELL_TAG = 0;
/** Or the value of an `INTEGER`. */
export const CELL_START = 1;
/** With the next word, it holds the double of a `FLOAT` or a `TIME` instead. */
export const CELL_END = 2;

export const ABSENT = 0;
export const NULL = 1;
export const TRUE = 2;
export const FALSE = 3;
export const INTEGER = 4;
export const FLOAT = 5;
export const TIME = 6;
/** The bytes are the string. */
export const ASCII = 7;
/** Its fields are in the cells of the node's children. */
export const OBJECT = 8;
/** Text that the caller must still read. The bits below it say more. */
export const SOURCE = 256;
export const NOT_ASCII = 16;
/** It stood between quotes, which are left out. */
export const QUOTED = 32;
export const ESCAPED = 64;
/** JSON with NaN, Infinity or an integer that may be beyond 2^53. */
export const UNUSUAL = 128;

export const NODE_WORDS = 8;
export const NODE_KIND = 0;
export const NODE_PRECISION = 1;
export const NODE_SCALE = 2;
/** In CSV. */
export const NODE_COLUMN = 3;
// In JSON: the address and size of the field's name, and the index and number of the nodes of its own fields.
export const NODE_NAME = 4;
export const NODE_NAME_BYTES = 5;
export const NODE_FIRST_CHILD = 6;
export const NODE_CHILDREN = 7;

// What a scanner tries to make of a value. It takes only the plainest spellings, and leaves others as `SOURCE`.
export const AS_IT_IS = 0;
/** A string that needs no trimming, and is not empty. */
export const AS_TRIMMED = 1;
export const AS_NUMBER = 2;
export const AS_INT32 = 3;
export const AS_INT64 = 4;
export const AS_DECIMAL = 5;
export const AS_DATE = 6;
/** In UTC, unless it states an offset. */
export const AS_TIMESTAMP = 7;
export const AS_ZONED_TIMESTAMP = 8;
export const AS_SOURCE = 9;
export const AS_OBJECT = 10;

// How a stretch of CSV ends.
export const OUTSIDE_QUOTES = 0;
export const INSIDE_QUOTES = 1;
/** It met a `STRAY_QUOTE`. */
export const IMPOSSIBLE = 2;

/** A scanner may read this many bytes beyond the text, and write as many words beyond its list of fields. */
export const SLACK = 80;
/** The memory below this address is the scanners' own. */
export const FREE_MEMORY = 32768;
