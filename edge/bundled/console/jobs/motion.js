// Moving the head by hand. Every move is an action, which the interlock judges like any other.

import { html, redraw } from "../dom.js";
import { button, field, keptReason, row, select, technicianForm, whileSame, whileTrue } from "../forms.js";
import { perform } from "../perform.js";
import { number } from "../words.js";

const AXES = ["x", "y", "z"];
const PAD = [
  ["Y+ back", "y", 1],
  ["X− left", "x", -1],
  ["X+ right", "x", 1],
  ["Y− front", "y", -1],
  ["Z+ up", "z", 1],
  ["Z− down", "z", -1],
];

// Less than a step of any gantry that it would be worth teaching.
const UNMOVED_MM = 0.03;

/** The station refuses to steer while another client works. This also covers this person's own work. */
async function steer(station, step, say) {
  await station.refresh();
  const ownWork = [...station.state.started, ...station.state.queue].map((id) => station.records.get(id));
  if (ownWork.some((record) => record?.client === station.description.you.name)) {
    throw new Error("Your own earlier work is still under way. Wait for it, or cancel it.");
  }
  await perform(station, [step], say);
}

/** One press is one step. Nothing repeats while a button is held. */
function padForm(station, stepsMm, before, buttons) {
  const stride = select(stepsMm);
  const drawKey = ([label, axis, sign]) => {
    const move = (say) => steer(station, { do: "jog", [`d${axis}_mm`]: sign * Number(stride.value) }, say);
    const area = `${axis}${sign > 0 ? "up" : "down"}`;
    return html("button", { type: "button", style: { gridArea: area }, onclick: () => form.press(move) }, label);
  };
  const pad = html(".pad", PAD.map(drawKey), field("Step, mm", stride));
  const form = technicianForm(station, [before, pad], buttons);
  return form;
}

export function jog(station) {
  const once = (step, done) => async (say) => {
    await steer(station, step, say);
    return whileSame(() => station.state.gantry_mm, done);
  };
  const buttons = {
    Home: once({ do: "home", device: gantryOf(station)?.[0] }, "The head is home."),
    "Lift straight up": once({ do: "lift" }, "The head is at the top."),
  };
  return (
    gantryOf(station) && {
      title: "Jog",
      about: `Moves the head at ${gantryOf(station)[1].jog_mm_s} mm/s. Zones and labware are still in force. If the head is inside a zone, lift it out.`,
      body: padForm(station, ["1", "0.1", "10"], null, buttons),
    }
  );
}

const gantryOf = ({ description }) =>
  Object.entries(description.devices).find(([, { kind }]) => kind === "gantry");

export function teach(station) {
  const { vessels, workspace } = station.description;
  const reachable = Object.keys(vessels).filter((name) => vessels[name].centre_mm);
  if (!gantryOf(station) || !reachable.length) return false;
  const [vessel, nozzle] = [select(reachable), select(Object.keys(workspace.nozzles_mm))];
  const [reason, moved] = [keptReason(station, "teach", "centred by eye"), html("p.what.figures")];
  const table = html("tbody");
  const { hover_mm: hoverMm, max_teach_mm: mostMm } = gantryOf(station)[1];

  /** How far the nozzle's tip is from where the station would hold it over the vessel. */
  function shift({ gantry_mm: position }) {
    const { vessels, workspace } = station.description;
    const [centre, tip] = [vessels[vessel.value].centre_mm, workspace.nozzles_mm[nozzle.value]];
    return (centre && position)?.map((mm, axis) => mm + tip[axis] - centre[axis] - (axis === 2 ? hoverMm : 0));
  }

  const isNear = (by) => Boolean(by?.every((mm) => Math.abs(mm) <= 2 * mostMm));

  async function hover(say) {
    await steer(station, { do: "hover", vessel: vessel.value, nozzle: nozzle.value }, say);
    const words = `Now jog until the tip is centred, ${hoverMm} mm above the rim.`;
    return whileTrue(() => isNear(shift(station.state)), words);
  }

  // If the head had to go right, the labware is further right, or the nozzle further left.
  async function save(target, key, sign) {
    await station.refresh(); // the vessel's centre and the offset must be of one moment
    const by = shift(station.state);
    if (!isNear(by)) throw new Error("Hover over the vessel first.");
    if (by.every((mm) => Math.abs(mm) < UNMOVED_MM)) throw new Error("Nothing was saved: the station already puts the tip here.");
    const before = station.state.offsets_mm[key] ?? [0, 0, 0];
    const offset = before.map((mm, axis) => Number((mm + sign * by[axis]).toFixed(3)));
    await station.call("offset.teach", { ...target, offset_mm: offset, reason: reason.value });
    return whileSame(() => station.state.offsets_mm[key], `The offset of ${spoken(key)} is now (${offset.join(", ")}) mm.`);
  }

  const solid = () => vessels[vessel.value].labware ?? vessel.value;
  const solidKey = () => {
    const site = station.state.labware[solid()]?.site;
    return site ? `site:${site}` : solid();
  };
  const saves = {
    "Save as the labware's offset": () => save({ labware: solid() }, solidKey(), 1),
    "Save as the nozzle's offset": () => save({ nozzle: nozzle.value }, `nozzle:${nozzle.value}`, -1),
  };

  function update() {
    const by = shift(station.state)?.map((mm, axis) => `Δ${AXES[axis]} ${number(mm)}`).join("   ");
    redraw(moved, by ? `${by} mm` : "Home the head first.", String);
    const inForce = Object.entries(station.state.offsets_mm).filter(([, offset]) => offset.some(Boolean));
    redraw(table, inForce, () => (inForce.length ? inForce.map((each) => drawOffset(station, ...each)) : html("tr", html("td.note", "None."))));
  }
  return {
    title: "Teach offsets",
    about: `Hover, jog until the tip is centred, and save. Teach labware with the first nozzle, then the other nozzles over that labware. The limit is ±${mostMm} mm.`,
    body: [
      technicianForm(station, row(field("Over", vessel), field("Nozzle", nozzle)), { Hover: hover }),
      padForm(station, ["0.1", "0.5", "1"], moved, {}),
      technicianForm(station, field("Note", reason), saves),
      html("h3", "Offsets in force"),
      html("table", table),
    ],
    update,
  };
}

/** An offset is kept under `nozzle:NAME`, `site:NAME`, or the name of what stands on no site. */
const spoken = (key) => key.replace(":", " ");

function drawOffset(station, key, offset) {
  async function clear() {
    const [kind, name] = key.split(":");
    const labware = kind === "site" ? station.state.sites[name]?.labware[0] : key;
    if (!labware) throw new Error("Put labware on that site first.");
    const target = kind === "nozzle" && name ? { nozzle: name } : { labware };
    await station.call("offset.teach", { ...target, offset_mm: [0, 0, 0], reason: "cleared on the console" });
  }
  const clearing = station.role === "technician" && button("Clear", clear);
  return html("tr", html("th", spoken(key)), html("td.figures", `(${offset.join(", ")}) mm`), html("td.note", clearing));
}
