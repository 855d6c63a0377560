import { LIMITS } from '../../job/limits.js';
import { type Annotation, annotationOf } from './annotations.js';
import type { Struct } from './thrift.js';

const PHYSICAL_TYPES = ['boolean', 'int32', 'int64', 'int96', 'float', 'double', 'binary', 'fixed'] as const;
const WIDTHS = { boolean: 1, int32: 4, int64: 8, int96: 12, float: 4, double: 8, binary: 0 };
const OPTIONAL = 1;
const REPEATED = 2;

export interface Schema {
  fields: Field[];
  /** In the order of each row group's chunks. */
  leaves: Leaf[];
  /** The footer's keys and values. */
  properties: ReadonlyMap<string, string>;
}

export interface Field {
  name: string;
  shape: Shape;
}

interface Levels {
  /** Below this definition level the value is null. */
  defined: number;
  nullable: boolean;
}

/** A stored column. */
export interface Leaf extends Levels {
  kind: 'leaf';
  index: number;
  path: string;
  physical: (typeof PHYSICAL_TYPES)[number];
  /** Of a value in bytes, if all have the same. */
  width: number;
  annotation: Annotation;
  /** How many lists and maps lie around it, which is its highest repetition level. */
  depth: number;
}

/** At the level `defined` a list or map is empty. An entry whose repetition level is `depth` starts its next item. */
export type Shape =
  | Leaf
  | (Levels & { kind: 'struct' | 'variant'; fields: Field[] })
  | (Levels & { kind: 'list'; depth: number; item: Shape })
  | (Levels & { kind: 'map'; depth: number; key: Shape; value?: Shape });

/** A SchemaElement in its tree. */
interface Node {
  name: string;
  repetition: number;
  annotation: Annotation;
  children: Node[];
  defined: number;
  depth: number;
  leaf?: Omit<Leaf, 'nullable'>;
}

export function parseSchema(elements: Struct[], properties: ReadonlyMap<string, string>): Schema {
  const geometries = geoParquetColumns(properties);
  let [next, leafCount] = [1, 0];
  const readChildren = (element: Struct, parent: { defined: number; depth: number }, path: string[]): Node[] => {
    if (path.length > LIMITS.nesting) throw new Error(`its schema is nested more than ${LIMITS.nesting} deep`);
    const children: Node[] = [];
    while (children.length < ((element[5] as number | undefined) ?? 0)) {
      const child = elements[next++];
      const { 1: type, 2: length, 3: repetition = 0 } = child as number[];
      const name = String(child[4]);
      const defined = parent.defined + (repetition === 0 ? 0 : 1);
      const depth = parent.depth + (repetition === REPEATED ? 1 : 0);
      const node: Node = { name, repetition, annotation: annotationOf(child), children: [], defined, depth };
      node.children = readChildren(child, node, [...path, name]);
      if (node.children.length === 0) {
        const physical = PHYSICAL_TYPES[type];
        if (physical === undefined) throw new Error(`its column ${name} has no type`);
        const isGeometry = path.length === 0 && node.annotation.kind === 'none' && geometries.has(name);
        const annotation: Annotation = isGeometry ? { kind: 'geometry' } : node.annotation;
        const width = physical === 'fixed' ? length : WIDTHS[physical];
        const index = leafCount++;
        node.leaf = {
          kind: 'leaf',
          index,
          path: [...path, name].join('.'),
          physical,
          width,
          annotation,
          defined,
          depth,
        };
      }
      children.push(node);
    }
    return children;
  };
  const fields = fieldsOf(readChildren(elements[0], { defined: 0, depth: 0 }, []));
  return { fields, leaves: fields.flatMap(({ shape }) => leavesOf(shape)), properties };
}

export function leavesOf(shape: Shape): Leaf[] {
  if (shape.kind === 'leaf') return [shape];
  if (shape.kind === 'list') return leavesOf(shape.item);
  if (shape.kind === 'map') return [...leavesOf(shape.key), ...(shape.value ? leavesOf(shape.value) : [])];
  return shape.fields.flatMap((field) => leavesOf(field.shape));
}

function fieldsOf(nodes: Node[]): Field[] {
  return nodes.map((node) => ({ name: node.name, shape: shapeOf(node) }));
}

/** A repeated field outside a list or map is a list that is never null, of items that are never null. */
function shapeOf(node: Node): Shape {
  if (node.repetition !== REPEATED) return shapeOfOne(node);
  return { kind: 'list', defined: node.defined - 1, nullable: false, depth: node.depth, item: shapeOfOne(node) };
}

function shapeOfOne(node: Node): Shape {
  const { annotation, children } = node;
  const levels = { defined: node.defined, nullable: node.repetition === OPTIONAL };
  if (node.leaf) return { ...node.leaf, ...levels };
  const [repeated] = children;
  if (children.length === 1 && repeated.repetition === REPEATED) {
    const { depth, children: parts } = repeated;
    if (annotation.kind === 'list') {
      const item = isItemItself(repeated, node.name) ? shapeOfOne(repeated) : shapeOf(parts[0]);
      return { kind: 'list', ...levels, depth, item };
    }
    if (annotation.kind === 'map' && (parts.length === 1 || parts.length === 2)) {
      const [key, value] = parts.map(shapeOf);
      return { kind: 'map', ...levels, depth, key, value };
    }
  }
  return { kind: annotation.kind === 'variant' ? 'variant' : 'struct', ...levels, fields: fieldsOf(children) };
}

/** The backward-compatibility rules of the format's LogicalTypes.md, which tell a two-level list from today's. */
function isItemItself({ name, children }: Node, listName: string): boolean {
  return (
    children.length !== 1 || children[0].repetition === REPEATED || name === 'array' || name === `${listName}_tuple`
  );
}

/** GeoParquet names its columns in the footer, and leaves them plain bytes in the schema. */
function geoParquetColumns(properties: ReadonlyMap<string, string>): Set<string> {
  const geo = JSON.parse(properties.get('geo') || '{}') as { columns?: Record<string, { encoding: string }> };
  return new Set(Object.entries(geo.columns ?? {}).flatMap(([name, { encoding }]) => (encoding === 'WKB' ? name : [])));
}
