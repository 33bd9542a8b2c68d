// The tubing: filling it, and seeing where it leads.

import { html, redraw } from "../dom.js";
import { button, field, numberInput, row, select, technicianForm } from "../forms.js";
import { newId, perform } from "../perform.js";

const pumpsOf = ({ devices }) => Object.entries(devices).filter(([, { kind }]) => kind === "pump");

export function prime(station) {
  const { devices } = station.description;
  const names = Object.keys(devices).filter((name) => devices[name].kind.endsWith("pump"));
  const [pump, amount] = [select(names), numberInput({ min: 0, placeholder: "the pump's own" })];
  const run = async (say) => {
    const step = { do: "prime", device: pump.value, ...(amount.value && { volume_ul: amount.valueAsNumber }) };
    const ul = step.volume_ul ?? devices[step.device].prime_ul;
    if (ul === 0) throw new Error("0 µL would pump nothing. Give a volume above 0.");
    await perform(station, [step], say);
    // No sensor says whether the air is gone.
    return `${step.device} pumped ${ul ? `${ul} µL` : "a line's volume"} from each inlet into waste.`;
  };
  return (
    names.length > 0 && {
      title: "Prime",
      about: "Fills a pump's lines from each of its bottles, into waste. Repeat it until no air comes.",
      body: technicianForm(station, row(field("Pump", pump), field("Volume from each inlet, µL", amount)), { Prime: run }),
    }
  );
}

/** The answer is the confirmation of a manual step, so the journal has who saw it, and when. */
export function tubing(station) {
  const lines = pumpsOf(station.description).map(([name, pump]) => line(station, name, pump));
  return (
    lines.length > 0 && {
      title: "Check tubing",
      about: "No sensor can tell that two tubes are swapped. Run each pump into waste, and watch which bottle it draws from and where it drips.",
      body: lines.map(({ element }) => element),
      update: () => lines.forEach(({ update }) => update()),
    }
  );
}

function line(station, pump, { inlets, barrel, nozzle }) {
  const bottles = barrel ?? Object.keys(inlets).join(", ");
  const outlet = nozzle ? `nozzle ${nozzle}` : "its waste line";
  const instruction = `Confirm that ${pump} drew from ${bottles}, and that only ${outlet} dripped.`;
  const answers = html(".row");
  let id = null;

  async function run(say) {
    id = newId("tubing");
    await perform(station, [{ do: "prime", device: pump }, { do: "manual", instruction }], say, id);
    return "Confirmed, and recorded.";
  }

  const yes = () => station.call("action.confirm", { id });
  const no = () => station.call("station.stop", { reason: `${pump} does not lead from ${bottles} to ${outlet}; correct its tubing` });
  const update = () =>
    redraw(answers, station.state.all_by_hand.some((job) => job.id === id), (isAsked) =>
      isAsked && [
        button("Yes, I saw that", yes),
        button("No: stop the station", no),
      ],
    );
  const route = html("p.what", `${bottles} → ${pump} → ${outlet}`);
  const element = html(".tube", { role: "group", "aria-label": pump }, technicianForm(station, route, { "Run and watch": run }), answers);
  return { element, update };
}
