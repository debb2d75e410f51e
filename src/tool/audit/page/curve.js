// The share of the samples that the busiest pages hold, against the number of those pages.

const PLOT = {
    left : 40,
    right : 0, // follows the width of the page
    top : 8,
    bottom : 200
};
const LAST_PERCENT = 99;

function shape(tag, attributes, ...children)
{
    const node = document.createElementNS(byId('curve').namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes))
        node.setAttribute(name, value);
    node.append(...children);
    return node;
}

function tickStep(limit)
{
    const power = 10 ** Math.floor(Math.log10(Math.max(limit / 6, 1)));
    return [ 1, 2, 5, 10 ].map(factor => factor * power).find(step => limit / step <= 7);
}

function drawAxes(svg, x, y, limit, pageSize)
{
    for (const percent of [0, 25, 50, 75, 100])
        svg.append(shape('line', {x1 : PLOT.left, x2 : PLOT.right, y1 : y(percent), y2 : y(percent)}),
                   shape('text', {x : PLOT.left - 6, y : y(percent) + 4, 'text-anchor' : 'end'}, `${percent}%`));
    for (let pages = 0; pages <= limit; pages += tickStep(limit))
        svg.append(shape('text', {x : x(pages), y : PLOT.bottom + 16, 'text-anchor' : 'middle'}, formatCount(pages)));
    svg.append(shape('text', {x : (PLOT.left + PLOT.right) / 2, y : PLOT.bottom + 33, 'text-anchor' : 'middle'},
                     `pages of ${formatSize(pageSize)}, busiest first`));
}

function drawCurve(summaries, size)
{
    const [current, baseline] = summaries.map(summary => summary.curves[size]);
    const series = [
        baseline && {kind : 'baseline', label : 'before', pages : baseline.used},
        {kind : 'current', label : baseline ? 'after' : 'this layout', pages : current.used},
        {kind : 'fewest', label : 'fewest possible', pages : current.fewest},
    ].filter(Boolean);
    const svg = byId('curve');
    PLOT.right = svg.clientWidth - 20;
    const limit = Math.max(1, ...series.map(line => line.pages[LAST_PERCENT]));
    const x = pages => PLOT.left + (PLOT.right - PLOT.left) * pages / limit;
    const y = percent => PLOT.bottom - (PLOT.bottom - PLOT.top) * percent / 100;

    svg.replaceChildren();
    drawAxes(svg, x, y, limit, current.size);
    for (const {kind, pages} of series) {
        const points = pages.slice(0, LAST_PERCENT + 1)
                           .flatMap((count, percent) => percent < LAST_PERCENT && count === pages[percent + 1]
                                                            ? []
                                                            : [ `${x(count)},${y(percent)}` ]);
        svg.append(shape('polyline', {class : kind, points : points.join(' ')}));
    }
    byId('curve-legend').replaceChildren(...series.map(line => element('span', '', swatch(line.kind), line.label)));

    const pointer =
        svg.appendChild(shape('line', {class : 'pointer', x1 : PLOT.left, x2 : PLOT.right, y1 : -9, y2 : -9}));
    const point = height => ['y1', 'y2'].forEach(name => pointer.setAttribute(name, height));
    svg.onpointermove = event => {
        const height = event.clientY - svg.getBoundingClientRect().top;
        const percent = clamp(Math.round(100 * (PLOT.bottom - height) / (PLOT.bottom - PLOT.top)), 1, LAST_PERCENT);
        point(y(percent));
        showTooltip(event, [
            `${percent}% of the samples`,
            ...series.map(line => `${line.label}: ${counted(line.pages[percent], 'page')}`)
        ]);
    };
    svg.onpointerleave = () => {
        point(-9);
        hideTooltip();
    };
}

function addCurve(summaries)
{
    let shown = 0;
    offerChoices(byId('page-sizes'), summaries[0].curves.map(curve => formatSize(curve.size)), size => {
        shown = size;
        drawCurve(summaries, shown);
    });
    addEventListener('resize', () => drawCurve(summaries, shown));
}
