// Taking up what the server says of an exam. A picture and its values change together.

/** @import { Exam, Place } from "./types.js" */

import { json, textOf } from "./api.js";
import { screenOf } from "./pictures.js";
import { EMPTY_HANDED, examPath, isAt, liesAt, opened, state, update } from "./state.js";

const EMPTIED = "All of this exam's scans have moved to other exams. Open one from the list.";

/** @type {(exam: Exam, place: Place) => Promise<void>} */
export async function show(exam, { file, finding, frame, pane }) {
  let screen = null;
  let message = "";
  try {
    if (exam.findings.find(isAt({ file, finding }))?.has_image) {
      screen = await screenOf(file, frame);
    }
  } catch (error) {
    message = textOf(error);
  }
  // A damaged frame has no screen, and the clip's other frames must still be reached.
  const knownFrames = file === state.place?.file ? state.frames : 1;
  const isOtherExam = exam.id !== state.exam?.id;
  update({
    ...EMPTY_HANDED,
    ...(isOtherExam && { showsOthers: false, refusals: {}, status: "" }),
    exam,
    place: { file, finding, frame, pane: screen ? Math.min(pane, screen.panes.length - 1) : pane },
    screen,
    frames: screen?.frames ?? knownFrames,
    message,
    visit: state.visit + 1,
    arrivedAt: performance.now(),
    isUnsure: false,
    chosenPlane: null,
    saving: [],
  });
  history.replaceState(null, "", `#${exam.id}/${file}/${finding}`);
}

/**
 * Take a newer state of the open exam, and stay in the same place if that is still there.
 * @param {Exam} exam
 */
export async function adopt(exam) {
  if (exam.findings.length === 0) return update({ isUnsure: true, message: EMPTIED });
  const { place, exam: shown } = opened();
  const inFile = exam.findings.filter((other) => other.file === place.file);
  const same = inFile.find(liesAt(place)) ?? inFile.find(isAt(place)) ?? inFile.at(0);
  if (!same || exam.id !== shown.id) return show(exam, same ?? exam.findings[0]);
  update({ exam, place: { ...place, finding: same.finding }, isUnsure: false });
}

export async function reload() {
  await adopt(await json(examPath()));
}
