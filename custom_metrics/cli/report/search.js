// Find the problems that hold a query. A `job` has `isWanted()`, which turns false once the reader has moved on, and
// `onProgress(share)`.
const PAUSE_EVERY = 40;  // milliseconds, so that the page stays responsive

// Each text of a problem, with the run that wrote it. `onlyRun` may be left out.
function* fieldsOf(problem, texts, onlyRun) {
  yield [texts?.question ?? problem.start];
  for (const text of [problem.name, texts?.id, ...texts?.golds ?? []]) yield [text];
  for (const [run, rollouts] of Object.entries(texts?.runs ?? {})) {
    if (onlyRun && run !== onlyRun) continue;
    for (const { question, golds, text, reasoning, answer, reason } of rollouts) {
      for (const each of [text, reasoning, answer, reason, question, ...golds ?? []]) yield [each, run];
    }
  }
}

function firstHit(pattern, fields) {
  for (const [text, run] of fields) {
    const match = text && pattern.exec(text);
    if (match) return { text, run, start: match.index, end: match.index + match[0].length };
  }
  return null;
}

// The problems in which every pattern is found, each with the first pattern's hit. null if it is no longer wanted.
async function scan(candidates, [first, ...others], onlyRun, job) {
  const found = [];
  let pausedAt = performance.now();
  for (const [at, problem] of candidates.entries()) {
    const fields = [...fieldsOf(problem, await textsOf(problem), onlyRun)], hit = firstHit(first, fields);
    if (hit && others.every(pattern => firstHit(pattern, fields))) found.push({ problem, hit });
    if (performance.now() - pausedAt > PAUSE_EVERY) {
      await new Promise(resume => setTimeout(resume));
      if (!job.isWanted()) return null;
      job.onProgress(at / candidates.length);
      pausedAt = performance.now();
    }
  }
  return found;
}

// The query as a phrase. If no problem has that, and it is not in quotes, all its words in any order.
async function search(candidates, query, onlyRun, job) {
  const quoted = /^["“„‘'](.+)["”“’']$/.exec(query), words = query.split(/\s+/);
  job.onProgress(0);
  const asPhrase = await scan(candidates, [patternFor(quoted ? quoted[1] : query)], onlyRun, job);
  if (!asPhrase) return null;
  if (asPhrase.length || quoted || words.length === 1) return { found: asPhrase };
  const found = await scan(candidates, words.map(patternFor), onlyRun, job);
  return found && { found, isAnyOrder: true };
}
