// Gestures on a .canvas, sent to the server as shares of its width and height.
// The pointer is captured, so a drag goes on past the picture's edge.
(() => {
  const LINE = 8; // pixels within which the before-and-after line can be taken hold of
  let drag = null;

  const locate = (canvas, event) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height];
  };
  const send = (canvas, name, detail) => canvas.dispatchEvent(new CustomEvent(name, { detail }));
  const chooseKind = (canvas, event, x) => {
    if (event.button !== 0 || event.shiftKey) return "pan";
    const line = parseFloat(getComputedStyle(canvas).getPropertyValue("--split")) / 100;
    return Math.abs(x - line) * canvas.clientWidth < LINE ? "split" : canvas.dataset.tool;
  };
  const sketch = ({ canvas, kind, points }) => {
    const [[x0, y0], [x, y]] = [points[0], points.at(-1)];
    const shapes = { box: `M${x0} ${y0}H${x}V${y}H${x0}Z`, brush: `M${points.join("L")}` };
    canvas.querySelector(".sketch path").setAttribute("d", shapes[kind] ?? "");
    if (kind === "split") canvas.style.setProperty("--split", `${100 * Math.min(Math.max(x, 0), 1)}%`);
    if (kind === "pan") canvas.style.setProperty("--pan", `${100 * (x - x0)}% ${100 * (y - y0)}%`);
  };

  addEventListener("pointerdown", (event) => {
    const canvas = event.target.closest?.(".canvas");
    if (!canvas) return;
    event.preventDefault();
    document.activeElement?.blur();
    canvas.setPointerCapture(event.pointerId);
    const start = locate(canvas, event);
    drag = { canvas, kind: chooseKind(canvas, event, start[0]), points: [start] };
  });
  addEventListener("pointermove", (event) => {
    const canvas = drag?.canvas ?? event.target.closest?.(".canvas");
    if (!canvas) return;
    if (!drag) return send(canvas, "point", locate(canvas, event));
    drag.points.push(locate(canvas, event));
    sketch(drag);
  });
  addEventListener("pointerup", (event) => {
    if (!drag) return;
    const { canvas, kind, points } = drag;
    drag = null;
    canvas.querySelector(".sketch path").setAttribute("d", "");
    canvas.style.removeProperty("--pan");
    send(canvas, "gesture", { kind, points: [...points, locate(canvas, event)] });
  });
  addEventListener("contextmenu", (event) => event.target.closest?.(".canvas") && event.preventDefault());
  addEventListener(
    "wheel",
    (event) => {
      const canvas = event.target.closest?.(".canvas");
      if (!canvas) return;
      event.preventDefault();
      send(canvas, "zoom", { factor: event.deltaY < 0 ? 1.5 : 1 / 1.5, at: locate(canvas, event) });
    },
    { passive: false },
  );
})();
