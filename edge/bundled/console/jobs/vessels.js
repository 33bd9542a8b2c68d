// What a person puts into a vessel, or takes out.

import { fill, html, redraw } from "../dom.js";
import { checkbox, choice, field, keptReason, loaderForm, numberInput, requireBlank, row, select, technicianForm, textInput, whileSame } from "../forms.js";
import { handCards } from "../parts/attention.js";
import { level } from "../parts/gauges.js";
import { newId, perform } from "../perform.js";
import { holding, number } from "../words.js";

const singleFirst = (vessels) => Object.keys(vessels).sort((a, b) => !!vessels[a].labware - !!vessels[b].labware);

export function refill(station) {
  const { vessels, reagents } = station.description;
  const names = singleFirst(vessels);
  const [vessel, lot, reason] = [select(names), textInput({ maxlength: 160 }), keptReason(station, "refill")];
  const [clean, dissolved, amounts, gauge] = [checkbox(), checkbox(), html(".row"), html(".levels")];
  const ifDissolved = html("label.check", dissolved, "I have seen that the solids are all dissolved");
  let inputs = [];

  function choose() {
    const { holds, capacity_ul: capacity } = vessels[vessel.value];
    const [ulEach, unit] = capacity >= 2000 ? [1000, "mL"] : [1, "µL"];
    inputs = (holds ? [holds] : Object.keys(reagents)).map((reagent) =>
      reagents[reagent].phase === "solid"
        ? { reagent, unit: "mg", input: numberInput({ min: 0 }) }
        : { reagent, unit, ulEach, input: numberInput({ min: 0, max: capacity / ulEach }) },
    );
    [lot.value, clean.checked, dissolved.checked] = ["", false, false];
    ifDissolved.hidden = Boolean(holds) || inputs.every(({ ulEach }) => ulEach);
    fill(amounts, inputs.map((each) => field(`${each.reagent}, ${each.unit}`, each.input)));
  }

  async function record(contents, solids = null) {
    const name = vessel.value;
    const held = { contents_ul: contents, contents_mg: solids, dissolved: dissolved.checked, clean: clean.checked };
    const state = await station.call("vessel.set", { vessel: name, ...held, lot: lot.value.trim() || null, reason: reason.value });
    choose();
    return whileSame(() => holding(station.state.vessels[name]), `${name} now holds ${holding(state.vessels[name])}.`);
  }

  function recordLevel() {
    const given = inputs.filter(({ input }) => input.value);
    if (!given.length) throw new Error("Say how much it now holds.");
    // To the nanolitre, which takes out the error of multiplying a decimal.
    const microlitres = ({ input, ulEach }) => Number((input.valueAsNumber * ulEach).toFixed(3));
    const liquids = given.filter(({ ulEach }) => ulEach).map((each) => [each.reagent, microlitres(each)]);
    const solids = given.filter(({ ulEach }) => !ulEach).map((each) => [each.reagent, each.input.valueAsNumber]);
    return record(Object.fromEntries(liquids), solids.length ? Object.fromEntries(solids) : null);
  }

  function recordEmpty() {
    const levels = inputs.map(({ input }) => input).filter((input) => input.valueAsNumber !== 0);
    requireBlank([...levels, lot], "Press “Record the level”, or clear it.");
    return record({});
  }

  function update() {
    const held = station.state.vessels[vessel.value];
    redraw(gauge, [vessel.value, held], () => level(vessel.value, vessels[vessel.value], held));
  }

  if (!names.length) return false;
  vessel.addEventListener("change", () => [choose(), update()]);
  choose();
  const controls = [
    field("Vessel", vessel),
    gauge,
    amounts,
    row(field("Lot, if any", lot), field("What you did", reason)),
    station.role !== "loader" && [ifDissolved, html("label.check", clean, "It was washed or replaced, so no residue counts")],
  ];
  return {
    title: "Refill or empty",
    about: "Do the work first, then give all that the vessel now holds, not what you added.",
    body: loaderForm(station, controls, { "Record the level": recordLevel, "Record it empty": recordEmpty }),
    update,
  };
}

export function weighIn(station) {
  const { vessels, reagents } = station.description;
  const solids = Object.keys(reagents).filter((name) => reagents[name].phase === "solid");
  const samples = singleFirst(vessels).filter((name) => vessels[name].role === "sample" && !vessels[name].reserved);
  const [solid, vessel, mass] = [choice(solids), choice(samples), numberInput({ min: 0, required: true })];
  const asked = handCards(station, "weigh");

  async function weigh(say) {
    const [reagent, to, mg] = [solid.value, vessel.value, mass.valueAsNumber];
    if (!mg) throw new Error("Give a mass above 0.");
    const onItsBalance = { do: "dispense", reagent, to, mass_mg: mg };
    const instruction = "No balance of the station's can weigh this, so use your own.";
    const { violations } = await station.call("action.check", { steps: [onItsBalance] });
    const hasNone = violations.some(({ rule }) => rule === "station:balance");
    const step = hasNone ? { do: "manual", instruction, to, add_mg: { [reagent]: mg } } : onItsBalance;
    const { doses, warnings } = await perform(station, [step], say, newId("weigh"));
    mass.value = "";
    const weighed = doses.filter((dose) => dose.vessel === to).reduce((sum, dose) => sum + dose.delivered_mg, 0);
    const words = `${number(weighed)} mg of ${reagent} went into ${to}.`;
    return [words, ...warnings.map(({ message }) => message)].join(" ");
  }
  const controls = row(field("Solid", solid), field("Into", vessel), field("Mass wanted, mg", mass));
  return (
    solids.length > 0 && {
      title: "Weigh in",
      about: "The rules judge the addition first. The station then leads you through it, unless a doser can do it, and records what was really weighed.",
      body: [technicianForm(station, controls, { "Start weighing": weigh }), asked.element],
      update: asked.update,
    }
  );
}
