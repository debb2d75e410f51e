// The verdict and the figures. Each function here takes the audited build's summary, and the baseline's or nothing.

const LISTED_SECTIONS = 5;

const tableRow = (tag, cells, className) =>
    element('tr', className, ...cells.map(cell => element(tag, '', ...[cell].flat())));
const faintly = text => element('span', 'hint', text);

// "before -> after" if there is a baseline and it differs. A narrow cell may break between the two.
function change(text, now, old)
{
    const after = element('span', '', text(now));
    return old && text(old) !== text(now) ? [ faintly(`${text(old)} \u2192`), ' ', after ] : [ after ];
}

function addVerdict(data)
{
    const [now] = data.builds;
    byId('subject').textContent = `hotcold audit of ${now.binary}, by the profile ${now.profile}`;
    byId('headline').textContent = `${data.headline}:`;
    byId('headline').className = [ 'good', 'fair', 'bad' ][data.grade];
    byId('reason').textContent = `${data.reason}.`;
    byId('remarks').textContent = data.remarks.join(' ');
}

function addCards(now, old)
{
    const percent = share => formatShare(share, 1);
    const cards = [
        [ 'Hot pages over those needed', s => s.hot.spread, spread => spread.toFixed(2) ],
        [ 'Pages for 90% of samples', s => s.pages.size_4k.p90.used, formatCount ],
        [ 'Calls that cross a page', s => s.pages.size_4k.calls_crossing, percent ],
        [
            'Misplaced functions', s => FAULTS.slice(1).reduce((sum, f) => sum + s.misplaced[f].functions, 0),
            formatCount
        ],
        [ 'Samples in code that is gone', s => s.samples.gone / s.samples.total, percent ],
    ];
    for (const [title, measure, format] of cards) {
        const text = summary => measure(summary) === null ? 'none' : format(measure(summary));
        const card = element('div', 'card', element('div', '', title), element('b', '', text(now)));
        const isBetter = old && measure(now) < measure(old);
        if (old && text(old) !== text(now))
            card.append(
                element('span', isBetter ? 'good' : 'bad', `${isBetter ? '\u25be' : '\u25b4'} from ${text(old)}`));
        byId('cards').append(card);
    }
}

function addPages(now, old)
{
    byId('pages').append(tableRow('th', [ 'Pages (fewest)', '50%', '90%', '99%', 'Calls crossing' ]));
    Object.keys(now.pages).forEach((size, index) => {
        const shares =
            [ 'p50', 'p90', 'p99' ].map(share => [...change(s => formatCount(s.pages[size][share].used), now, old), ' ',
                                                  faintly(`(${formatCount(now.pages[size][share].fewest)})`)]);
        const calls = change(s => s.calls ? formatShare(s.pages[size].calls_crossing, 1) : 'no calls', now, old);
        byId('pages').append(tableRow('td', [ formatSize(now.curves[index].size), ...shares, calls ]));
    });
}

function sumOf(totals)
{
    const sum = key => totals.reduce((value, total) => value + total[key], 0);
    return {functions : sum('functions'), bytes : sum('bytes'), samples : sum('samples')};
}

function addTotals(now, old)
{
    const heading = title => byId('totals').append(tableRow('th', [ title, 'Functions', 'Bytes', 'Samples' ]));
    const row = (label, pick, className) => {
        const cells = [
            s => formatCount(pick(s).functions), s => formatSize(pick(s).bytes),
            s => formatShare(pick(s).samples, s.text.samples)
        ];
        byId('totals').append(tableRow('td', [ label, ...cells.map(cell => change(cell, now, old)) ], className));
    };
    heading('Class');
    for (const name of Object.keys(now.classes))
        row([ swatch(name), name === 'unnamed' ? 'padding, unnamed' : name ], s => s.classes[name]);

    heading('Section');
    const byWeight = [...now.sections ].sort((a, b) => b.samples - a.samples || b.bytes - a.bytes);
    const names = [...new Set(byWeight.map(section => section.name)) ].slice(0, LISTED_SECTIONS);
    for (const name of names)
        row(name, s => sumOf(s.sections.filter(section => section.name === name)));
    const others = s => s.sections.filter(section => !names.includes(section.name));
    if (others(now).length || (old && others(old).length))
        row(others(now).length ? `${formatCount(others(now).length)} more` : 'others', s => sumOf(others(s)));
    row('Total', s => s.text, 'total');
}

function addFreshness(now)
{
    for (const kind of ['matched', 'inlined', 'external', 'gone']) {
        const share = formatShare(now.samples[kind], now.samples.total);
        byId('sample-kinds').appendChild(element('div', kind)).style.flexGrow = now.samples[kind] / now.samples.total;
        byId('sample-legend').append(element('span', '', swatch(kind), `${share} ${kind}`));
    }
    if (now.gone_count)
        byId('gone').append(
            tableRow('th', [ `Heaviest of ${counted(now.gone_count, 'name')} gone`, 'Samples' ]),
            ...now.gone.map(lost => tableRow('td', [ lost.name, formatShare(lost.samples, now.samples.total) ])));
}
