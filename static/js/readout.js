// Shows the time and the values under the pointer, read off the chart's own lines.
;(() => {
  const readout = document.getElementById('readout')

  // A line only ever moves right, so its point at x is found by halving. A hole has none.
  const valueAt = (line, x) => {
    let [low, high] = [0, line.getTotalLength()]
    if (high === 0) return null
    while (high - low > 0.001) {
      const middle = (low + high) / 2
      if (line.getPointAtLength(middle).x < x) low = middle
      else high = middle
    }
    const point = line.getPointAtLength(high)
    if (Math.abs(point.x - x) > 0.05) return null
    return Math.round(line.dataset.top * (1 - point.y / 100)) + line.dataset.unit
  }

  document.addEventListener('pointermove', (event) => {
    const chart = event.target.closest?.('.chart[data-from]')
    readout.hidden = !chart
    if (!chart) return
    const box = chart.querySelector('rect.rule').getBoundingClientRect()
    const share = (event.clientX - box.left) / box.width
    const [from, until] = [Number(chart.dataset.from), Number(chart.dataset.until)]
    const format = until - from > 2 * 3600e3 ? { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' } : { timeStyle: 'medium' }
    const time = new Date(from + share * (until - from)).toLocaleString(document.documentElement.lang, { ...format, hourCycle: 'h23' })
    const x = share * chart.querySelector('svg').viewBox.baseVal.width
    const values = [...chart.querySelectorAll('[data-top]')].reverse().map((line) => valueAt(line, x) ?? readout.dataset.hole)
    readout.dataset.text = [time, ...new Set(values)].join(' · ')
    readout.style.cssText = `left: ${event.clientX}px; top: ${box.top}px; height: ${box.height}px; --shift: ${-100 * share}%`
  })
  addEventListener('scroll', () => (readout.hidden = true))
})()
