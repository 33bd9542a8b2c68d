// Plates, tips and lids: what is on the deck, and where.

import { html, redraw } from "../dom.js";
import { checkbox, choice, field, keptReason, loaderForm, row, select, technicianForm, textInput, whileSame, whileTrue } from "../forms.js";
import { handCards } from "../parts/attention.js";
import { fittedTip, tipsLeft } from "../parts/gauges.js";
import { newId, perform } from "../perform.js";
import { count } from "../words.js";

// No site can have this name.
const OFF_THE_BENCH = "off the bench";

export function newPlate(station) {
  const { vessels } = station.description;
  const names = [...new Set(Object.values(vessels).map(({ labware }) => labware))].filter(Boolean);
  const [labware, reason] = [select(names), keptReason(station, "new plate", "a fresh plate")];
  const [barcode, isIn] = [textInput({ maxlength: 128 }), checkbox({ required: true })];
  const record = async () => {
    const name = labware.value;
    await station.call("labware.replace", { labware: name, barcode: barcode.value.trim() || null, reason: reason.value });
    [barcode.value, isIn.checked] = ["", false];
    const wells = Object.keys(vessels).filter((each) => vessels[each].labware === name);
    const isEmpty = () => wells.every((well) => !station.state.vessels[well].volume_ul[1]);
    return whileTrue(isEmpty, `Every well of ${name} is recorded as empty and clean.`);
  };
  const controls = [
    row(field("Labware", labware), field("Barcode, if any", barcode), field("Note", reason)),
    html("label.check", isIn, "The old one is out, and a clean, empty one is in"),
  ];
  return (
    names.length > 0 && {
      title: "New plate",
      about: "The station forgets all that the wells held, and will dose into them as if they were empty.",
      body: loaderForm(station, controls, { "Record the new plate": record }),
    }
  );
}

export function tips(station) {
  const names = Object.keys(station.description.racks);
  if (!names.length) return false;
  const fitted = () => Object.entries(station.state.devices).flatMap(([name, { tip }]) => (tip ? [[name, tip]] : []));
  const [rack, reason] = [select(names), keptReason(station, "new rack", "a fresh rack")];
  const [gaps, isIn] = [textInput({ placeholder: "A1, B1, or ?2 for a column" }), checkbox({ required: true })];
  const [pipette, racks, onPipettes] = [select(fitted().map(([name]) => name)), html(".levels"), html(".switches")];

  async function record() {
    const [name, missing] = [rack.value, gaps.value.toUpperCase().split(/[\s,;]+/).filter(Boolean)];
    const state = await station.call("labware.replace", { labware: name, missing, reason: reason.value });
    [gaps.value, isIn.checked] = ["", false];
    return whileSame(() => station.state.racks[name], `${name} now has ${count(state.racks[name].tips_left, "tip")}.`);
  }

  async function drop(say) {
    const device = pipette.value;
    await perform(station, [{ do: "drop_tip", device }], say);
    return whileTrue(() => station.state.devices[device].tip === "none", `${device} has no tip on.`);
  }

  function update() {
    redraw(racks, Object.entries(station.state.racks), (all) => all.map((each) => tipsLeft(...each)));
    redraw(onPipettes, fitted(), (all) => all.map((each) => fittedTip(...each)));
  }
  const controls = [
    row(field("Rack", rack), field("Note", reason)),
    field("Places with no tip, if any", gaps),
    html("label.check", isIn, "Every other place has an unused tip, and the bin has room for them"),
  ];
  return {
    title: "Tips",
    about: "Load a rack, then record it. The station will take a tip from every place that you do not name.",
    body: [
      racks,
      loaderForm(station, controls, { "Record the rack": record }),
      pipette.length > 0 && [
        html("h3", "On the pipettes"),
        onPipettes,
        technicianForm(station, field("Pipette", pipette), { "Drop its tip": drop }),
      ],
    ],
    update,
  };
}

export function moveLabware(station) {
  const { movable, sites } = station.description;
  if (!movable.length) return false;
  const [table, asked] = [html("tbody"), handCards(station, "carry")];
  const whereIs = (name) => {
    const { site, in_doubt: isInDoubt } = station.state.labware[name];
    return isInDoubt ? "in doubt: say where it is" : site ? `on site ${site}` : OFF_THE_BENCH;
  };
  const standing = (name) => whileSame(() => whereIs(name), `${name} is ${whereIs(name)}.`);

  const [carried, target, byHand] = [select(movable), choice(Object.keys(sites)), checkbox()];
  async function carry(say) {
    const step = { do: "move_labware", labware: carried.value, to: target.value, by_hand: byHand.checked };
    await perform(station, [step], say, newId("carry"));
    await station.refresh();
    return standing(step.labware);
  }

  const [found, site] = [select(movable), choice([...Object.keys(sites), OFF_THE_BENCH])];
  const reason = keptReason(station, "locate");
  async function locate() {
    const params = { labware: found.value, site: site.value === OFF_THE_BENCH ? null : site.value };
    await station.call("labware.locate", { ...params, reason: reason.value });
    site.value = "";
    await station.refresh();
    return standing(params.labware);
  }

  function update() {
    const rows = movable.map((name) => [name, whereIs(name), station.state.labware[name]]);
    redraw(table, rows, () =>
      rows.map(([name, where, { barcode, in_doubt: isInDoubt }]) =>
        html("tr", html("th", name), html(isInDoubt ? "td.warning" : "td", where), html("td.note", barcode)),
      ),
    );
    asked.update();
  }
  const hasGripper = Object.values(station.description.devices).some(({ gripper }) => gripper);
  const carrying = [
    row(field("Carry", carried), field("To site", target)),
    hasGripper && html("label.check", byHand, "By hand, even if the gripper could do it"),
  ];
  const locating = [row(field("Labware", found), field("Where it is", site)), field("How it got there", reason)];
  return {
    title: "Move labware",
    about: "The station checks the move and clears the way. It then asks you to carry it, unless a gripper can.",
    body: [
      html("table", table),
      technicianForm(station, carrying, { "Start the move": carry }),
      asked.element,
      html("h3", "If it is not where the station thinks"),
      loaderForm(station, locating, { "Record where it is": locate }),
    ],
    update,
  };
}

export function lids(station) {
  const { vessels } = station.description;
  const names = [...Object.keys(station.state.labware), ...Object.keys(vessels).filter((name) => !vessels[name].labware)];
  const [holder, reason, covered] = [select(names), keptReason(station, "lid"), html("p.what")];
  const record = (isOn) => async () => {
    const vessel = holder.value;
    await station.call("lid.record", { vessel, covered: isOn, reason: reason.value });
    return whileSame(() => station.state.lids[vessel], `${vessel} is recorded as ${isOn ? "covered" : "open"}.`);
  };
  const update = () =>
    redraw(covered, Object.entries(station.state.lids), (all) => {
      const each = all.map(([name, lid]) => (lid === "on" ? name : `${name} (in doubt)`));
      return all.length ? `Covered: ${each.join(", ")}` : "Nothing is on record as covered.";
    });
  const controls = row(field("Vessel or labware", holder), field("What you did", reason));
  return (
    names.length > 0 && {
      title: "Lids",
      about: "Put the lid or cap on, or take it off, and then record it. Only a fixed tube leads into what is covered.",
      body: [covered, loaderForm(station, controls, { "The lid is on": record(true), "The lid is off": record(false) })],
      update,
    }
  );
}
