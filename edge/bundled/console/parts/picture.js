// A picture that an observation links to. It is fetched when it is asked for.

import { html } from "../dom.js";
import { fetched } from "../files.js";
import { button } from "../forms.js";

const NAMES = { frame: "Picture", plot: "Plot" };

export function picture(station, { name, url }) {
  const title = Object.hasOwn(NAMES, name) ? NAMES[name] : name;
  if (!url) return html("span.note", `${title} not kept`);
  const canvas = html("canvas.picture", { role: "img", "aria-label": title, hidden: true });

  async function toggle() {
    if (canvas.hidden) {
      const bitmap = await createImageBitmap(await fetched(station, url));
      Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      bitmap.close();
    }
    canvas.hidden = !canvas.hidden;
  }
  return [button(title, toggle), canvas];
}
