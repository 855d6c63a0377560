export type Child = Node | string | false | undefined | Child[];

/** Makes an element from `tag.class.class`. Strings become text nodes: nothing on this page is parsed as HTML. */
export function h(selector: string, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes.filter((name) => name !== ''));
  const append = (child: Child): void => {
    if (Array.isArray(child)) child.forEach(append);
    else if (child) element.append(child);
  };
  append(children);
  return element;
}

export function withAttributes(element: HTMLElement, attributes: Record<string, string>): HTMLElement {
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  return element;
}

/** Tells a refresh that the element stands for the same thing, wherever it has moved to. */
export const keyed = (key: string | number, element: HTMLElement): HTMLElement =>
  withAttributes(element, { 'data-key': String(key) });

/** Makes `current` look like `next` in place, so that focus, selection and scrolling survive each refresh. */
export function patchChildren(current: Node, next: Node): void {
  const [present, wanted] = [childrenByKey(current), childrenByKey(next)];
  for (const [key, old] of present) if (!wanted.has(key)) old.remove();
  let place = current.firstChild;
  for (const [key, node] of wanted) {
    const old = present.get(key);
    if (old instanceof HTMLElement && node instanceof HTMLElement) patchElement(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    if (old === place) place = place.nextSibling;
    else current.insertBefore(old ?? node, place);
  }
}

/** Children with no key of their own are told apart by their kind, and then by their order. */
function childrenByKey(parent: Node): Map<string, ChildNode> {
  const counts = new Map<string, number>();
  const keyOf = (node: ChildNode): string => {
    const own = node instanceof HTMLElement ? (node.dataset.key ?? node.getAttribute('href') ?? node.classList[0]) : '';
    const kind = `${node.nodeName} ${own}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return `${counts.get(kind)} ${kind}`;
  };
  return new Map([...parent.childNodes].map((node) => [keyOf(node), node]));
}

function patchElement(current: HTMLElement, next: HTMLElement): void {
  for (const name of current.getAttributeNames()) if (!next.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) !== value) setAttribute(current, name, value);
  }
  patchChildren(current, next);
}

function setAttribute(element: HTMLElement, name: string, value: string): void {
  // The content security policy forbids the style attribute, but not the style object.
  if (name === 'style') element.style.cssText = value;
  else element.setAttribute(name, value);
}
