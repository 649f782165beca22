/** The samples in Prometheus' text format. `series` is a sample's name and labels as they were written. */
export function samplesIn(text: string) {
  return [...text.matchAll(/^((\w+)(?:\{(.*)\})?) (\S+)$/gm)].map(([, series, metric, labels = "", value]) => {
    const pairs = [...labels.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key, text]) => [key, JSON.parse(text!)]);
    return { series: series!, metric: metric!, labels: Object.fromEntries(pairs), value: Number(value) };
  });
}
