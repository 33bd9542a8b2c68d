// For a camera that has no markers to find the plate by.

import { fill, html, svg } from "../dom.js";
import { field, select, technicianForm } from "../forms.js";
import { camera, camerasOf } from "../parts/camera.js";

const CORNERS = ["A1", "A12", "H12", "H1"];

export function corners(station) {
  const names = camerasOf(station.description);
  if (!names.length) return false;
  const [device, stage, prompt] = [select(names), html(".stage"), html("p.what")];
  const overlay = svg("svg.marks", { onclick: mark, role: "img", "aria-label": "Corner wells" });
  let [picture, points] = [null, []];

  function choose() {
    [picture, points] = [camera(station, device.value), []]; // at full size, as the marks must be
    picture.element.append(overlay);
    fill(stage, picture.element);
  }

  function mark({ clientX, clientY }) {
    fitOverlay();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const isOnPicture = x >= 0 && y >= 0 && x < picture.canvas.width && y < picture.canvas.height;
    if (isOnPicture && picture.hasBeenDrawn() && points.length < CORNERS.length) {
      points.push([x, y].map((px) => Number(px.toFixed(1))));
    }
    drawMarks();
  }

  function drawMarks() {
    const size = picture.canvas.width / 80;
    const next = CORNERS[points.length];
    fill(prompt, next ? `Touch the centre of well ${next}.` : "Check the four marks, then save them.");
    fill(
      overlay,
      svg("polygon", { points: points.flat() }),
      points.map(([x, y], index) => [
        svg("circle", { cx: x, cy: y, r: size }),
        svg("text", { x, y: y - 1.6 * size, "font-size": 2 * size }, CORNERS[index]),
      ]),
    );
  }

  async function save() {
    if (points.length < CORNERS.length) throw new Error("Mark all four corner wells first.");
    await station.call("camera.mark", { device: device.value, corners_px: points });
    return "The corners were saved.";
  }

  async function forget() {
    await station.call("camera.unmark", { device: device.value });
    return "The saved corners were forgotten.";
  }

  async function undo() {
    points.pop();
    drawMarks();
  }

  function update() {
    picture.update();
    fitOverlay();
  }

  function fitOverlay() {
    overlay.setAttribute("viewBox", [0, 0, picture.canvas.width, picture.canvas.height]);
  }

  device.addEventListener("change", () => [choose(), drawMarks()]);
  choose();
  drawMarks();
  const controls = [names.length > 1 && field("Camera", device), prompt];
  const buttons = { "Save the corners": save, "Undo a mark": undo, "Forget the saved corners": forget };
  return {
    title: "Camera corners",
    about: "Needed only where the camera has no markers. Mark them again if the camera or the nest is moved.",
    body: [technicianForm(station, controls, buttons), stage],
    update,
    isWide: true,
  };
}
