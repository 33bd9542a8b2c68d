// Builds elements. A string is only ever a text node or an attribute's value.

const SVG = "http://www.w3.org/2000/svg";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/** `html("p.note", {title: "…"}, "text", child)`. The attributes may be left out. */
export const html = (selector, ...rest) =>
  build((tag) => document.createElement(tag), selector, rest);

export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS(SVG, tag), selector, rest);

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export const panel = (title, ...children) =>
  html("section.panel", { "aria-label": title }, html("h2", title), children);

const drawnFrom = new WeakMap();

/** Refills the element only if `facts` have changed, so that a press or a selection survives. */
export function redraw(element, facts, draw) {
  const key = JSON.stringify(facts);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  fill(element, draw(facts));
}

/** For a part deep inside a view: `update` is called whenever there is news, while it is in the page. */
export function live(element, update) {
  element.dataset.follows = "";
  element.addEventListener("refresh", update);
  return element;
}

export function refresh(root) {
  for (const element of root.querySelectorAll("[data-follows]")) element.dispatchEvent(new Event("refresh"));
}

/** Keeps one child for each key, in order. A child that stays keeps its focus and its input. */
export function keyedList(container, create) {
  const children = new Map();
  return (keys) => {
    for (const [key, child] of children) {
      if (keys.includes(key)) continue;
      child.remove();
      children.delete(key);
    }
    return keys.map((key, index) => {
      if (!children.has(key)) children.set(key, create(key));
      const child = children.get(key);
      const occupant = container.children[index] ?? null;
      if (occupant !== child) container.insertBefore(child, occupant);
      return child;
    });
  };
}
