import { html, redraw } from "../dom.js";
import { download } from "../files.js";
import { button, field, keptReason, numberInput, row, select, technicianForm, textInput } from "../forms.js";
import { perform } from "../perform.js";
import { count, duration, number } from "../words.js";
import { mindingDrift } from "./drift.js";

export function calibrate(station) {
  const names = Object.keys(station.state.calibration);
  const [device, table] = [select(names), html("tbody")];

  async function run(say, checkOnly) {
    const step = { do: "calibrate", device: device.value, ...(checkOnly && { check_only: true }) };
    const { passed, problem, gain } = (await perform(station, [step], say)).observations.at(-1);
    if (!passed) throw new Error(`${step.device} failed: ${problem}`);
    const found = gain && !checkOnly ? ` It delivered ${number(gain * 100)} % of nominal, and was corrected.` : "";
    return `${step.device} passed.${found}`;
  }

  function update() {
    station.trends.follow();
    const { calibration } = station.state;
    const rows = names.map((name) => [name, calibration[name].status, station.trends.certificates.get(name)]);
    redraw(table, rows, () => rows.map((each) => drawRow(station, ...each)));
    names.forEach((name, index) => redraw(table.rows[index].cells[2], note(calibration[name]), String));
  }

  const running = (checkOnly) => (say) => mindingDrift(station, () => run(say, checkOnly));
  const buttons = { Calibrate: running(false), "Check a pump only": running(true) };
  return (
    names.length > 0 && {
      title: "Calibrate",
      about: "A pump doses onto the balance. A check weighs three doses and leaves the correction as it is.",
      body: [
        technicianForm(station, field("Device", device), buttons),
        html("table", table),
        html("details", html("summary", "Record a calibration that was made elsewhere"), outside(station, names)),
      ],
      update,
    }
  );
}

const note = ({ reason, age_h: hours, uses }) =>
  reason ?? (hours === undefined ? "" : `${duration(hours * 3600)} old, ${count(uses, "use")}`);

function drawRow(station, name, status, certificate) {
  return html(
    "tr",
    html("th", name),
    html("td", html(`span.lamp.${status === "valid" ? "good" : "warn"}`, status)),
    html("td.note"),
    html("td", certificate && button("Certificate", () => download(station, certificate, `${name}-${certificate.split("/").at(-1)}.html`))),
  );
}

function outside(station, names) {
  const [device, reference, reason] = [select(names), textInput({ maxlength: 160 }), keptReason(station, "outside calibration")];
  const [gain, offset] = [numberInput({ min: 0 }), numberInput()];
  const record = async () => {
    await station.call("calibration.record", {
      device: device.value,
      gain: gain.value ? gain.valueAsNumber : null,
      offset_ul: offset.value ? offset.valueAsNumber : 0,
      reference: reference.value.trim() || null,
      reason: reason.value,
    });
    for (const input of [gain, offset, reference]) input.value = "";
    return `The calibration of ${device.value} was recorded.`;
  };
  const controls = [
    row(field("Calibrated device", device), field("Pump's gain", gain), field("Offset, µL", offset)),
    row(field("Certificate number", reference), field("Who made it, and how", reason)),
  ];
  return technicianForm(station, controls, { Record: () => mindingDrift(station, record) });
}
