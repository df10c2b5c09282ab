"use strict";

// How far from a point, in pixels, the pointer still finds it.
const REACH = 18;

// Bokeh calls this for the ticks of a map.
function degrees(tick, sides) {
  if (sides === "NS" && Math.abs(tick) > 90) return "";
  const value = Number((((((tick + 180) % 360) + 360) % 360) - 180).toFixed(7));
  const size = Math.abs(value);
  return `${size}°${size % 180 ? sides[Number(value < 0)] : ""}`;
}

function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("packed").textContent), (letter) =>
    letter.charCodeAt(0),
  );
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function onScreen(view, source) {
  return [view.frame.x_scale.v_compute(source.data.x), view.frame.y_scale.v_compute(source.data.y)];
}

// The nearest point to a place on the canvas, or -1. A cell also counts anywhere inside it.
function pointAt(view, points, contents, { sx, sy, x, y }) {
  const [xs, ys] = onScreen(view, points);
  let [nearest, least] = [-1, REACH ** 2];
  for (let i = 0; i < xs.length; i++) {
    const isInside = Math.abs(points.data.x[i] - x) < 0.5 && Math.abs(points.data.y[i] - y) < 0.5;
    if (contents.kind === "matrix" && isInside) return i;
    const squared = (xs[i] - sx) ** 2 + (ys[i] - sy) ** 2;
    if (squared <= least) [nearest, least] = [i, squared];
  }
  return nearest;
}

function showRowsUnderPointer(view, points, contents) {
  const tip = document.getElementById("tip");
  const line = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  const hide = () => (tip.hidden = true);
  const show = (event) => {
    const at = pointAt(view, points, contents, event);
    tip.hidden = at < 0;
    if (tip.hidden) return;
    tip.replaceChildren(
      ...contents.names.flatMap((name, j) => {
        const cell = contents.columns[j][at];
        return cell === "" ? [] : [line("dt", name), line("dd", cell)];
      }),
    );
    const box = view.el.getBoundingClientRect();
    const beside = (pointer, size, room) =>
      Math.max(4, pointer + 14 + size < room ? pointer + 14 : pointer - 14 - size);
    tip.style.left = `${beside(box.left + event.sx, tip.offsetWidth, innerWidth)}px`;
    tip.style.top = `${beside(box.top + event.sy, tip.offsetHeight, innerHeight)}px`;
  };
  for (const name of ["mousemove", "tap"]) view.model.on_event(name, (...args) => show(args[0]));
  view.model.on_event("rangesupdate", hide);
  // A finger leaves at the end of every tap.
  view.el.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
  addEventListener("scroll", hide);
}

function highlightByKeys(view, points) {
  const keys = [...document.querySelectorAll(".keys button")];
  view.model.on_event("reset", () => keys.forEach((key) => key.setAttribute("aria-pressed", false)));
  for (const key of keys) {
    key.addEventListener("click", () => {
      const [isOn, group] = [key.getAttribute("aria-pressed") === "false", +key.dataset.group];
      for (const each of keys) each.setAttribute("aria-pressed", isOn && each === key);
      const groups = points.data.group;
      points.selected.indices = isOn ? [...groups.keys()].filter((i) => groups[i] === group) : [];
    });
  }
}

// Each name takes the first free side of its place, or stays hidden until zooming makes room.
function keepMarksApart(view, marks) {
  const texts = [...marks.data.text];
  const collide = (a, b) =>
    Math.abs(a.x - b.x) < a.wide + b.wide && Math.abs(a.y - b.y) < a.high + b.high;
  const update = () => {
    const [xs, ys] = onScreen(view, marks);
    const { left, right } = view.frame.bbox;
    const taken = texts.map((_, i) => ({ x: xs[i], y: ys[i], wide: 3, high: 3 }));
    const data = { ...marks.data, text: [], dx: [], dy: [] };
    texts.forEach((text, i) => {
      const wide = 3.8 * text.length + 2;
      const box = [[wide + 6, 0], [-wide - 6, 0], [0, -13], [0, 13]]
        .map(([dx, dy]) => ({ x: xs[i] + dx, y: ys[i] + dy, wide, high: 7, dx, dy }))
        .filter(({ x }) => left < x - wide && x + wide < right)
        .find((each) => !taken.some((other) => collide(each, other)));
      if (box) taken.push(box);
      data.text.push(box ? text : "");
      data.dx.push(box?.dx ?? 0);
      data.dy.push(box?.dy ?? 0);
    });
    marks.data = data;
  };
  view.model.on_event("rangesupdate", update);
  view.model.properties.inner_width.change.connect(update);
  update();
}

(async () => {
  const contents = await unpack();
  const [view] = await Bokeh.embed.embed_item(contents.figure, "picture");
  await view.ready;
  const named = (name) => view.model.document.get_model_by_name(name);
  if (view.el.clientWidth < 500) {
    const { data } = named("points");
    named("points").data = { ...data, size: data.size.map((size) => 0.62 * size) };
  }
  showRowsUnderPointer(view, named("points"), contents);
  highlightByKeys(view, named("points"));
  for (const button of document.querySelectorAll(".zoom button")) {
    button.addEventListener("click", () => named(button.dataset.tool).do.emit());
  }
  if (named("marks")) keepMarksApart(view, named("marks"));
  document.getElementById("picture").dataset.ready = "";
})();
