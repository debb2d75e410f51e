// Reads what page_data.c wrote. A function's place is its offset in the text, with the sections laid end to end.

const CLASSES = [ 'neutral', 'hot', 'cold' ];
const FAULTS = [ '', 'stranded', 'intruding', 'outside' ];

async function unpack(part)
{
    if (typeof part !== 'string')
        return part;
    const text = atob(part);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++)
        bytes[i] = text.charCodeAt(i);
    return new Response(new Blob([ bytes ]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
}

// How many of the first `count` indices pass a test that is true up to some point and false after it.
function countWhile(count, test)
{
    let low = 0;
    for (let high = count; low < high;) {
        const middle = (low + high) >>> 1;
        if (test(middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

class Build
{
    constructor(summary, columns, names)
    {
        Object.assign(this, columns, {summary, count : columns.size.length, length : 0, sectionStarts : []});
        this.start = new Float64Array(this.count);
        this.names = new Array(this.count);
        let index = 0;
        let name = 0;
        for (const section of summary.sections) {
            this.sectionStarts.push(this.length);
            for (let left = section.functions, end = this.length; left > 0; left--, index++) {
                this.start[index] = end + this.gap[index];
                end = this.end(index);
                name += this.name[index];
                this.names[index] = names[name];
            }
            this.length += section.bytes;
        }
    }

    end(index)
    {
        return this.start[index] + this.size[index];
    }
    nameOf(index)
    {
        return this.names[index][0];
    }
    classOf(index)
    {
        return CLASSES[this.kind[index] % CLASSES.length];
    }
    faultOf(index)
    {
        return FAULTS[Math.floor(this.kind[index] / CLASSES.length)];
    }
    sourceOf(index)
    {
        return this.file[index] ? `${this.files[this.file[index]]}:${this.line[index]}` : '';
    }
    shareOf(samples)
    {
        return formatShare(samples, this.summary.text.samples, 2);
    }

    // The first function that ends after `offset`, or `count`.
    firstFrom(offset)
    {
        return countWhile(this.count, index => this.end(index) <= offset);
    }

    sectionAt(offset)
    {
        return Math.max(countWhile(this.sectionStarts.length, index => this.sectionStarts[index] <= offset) - 1, 0);
    }

    addressAt(offset, section = this.sectionAt(offset))
    {
        const within = BigInt(Math.floor(offset - this.sectionStarts[section]));
        return `0x${(BigInt(this.summary.sections[section].address) + within).toString(16)}`;
    }

    describe(index)
    {
        const [name, symbol, ...aliases] = this.names[index];
        const section = this.summary.sections[this.sectionAt(this.start[index])].name;
        const fault = this.faultOf(index);
        return [
            name, `${this.classOf(index)}, ${this.shareOf(this.samples[index])} of the samples`,
            `${counted(this.size[index], 'byte')} at ${this.addressAt(this.start[index])} in ${section}`,
            fault && `${fault}, at a cost of ${this.shareOf(this.cost[index])}`, this.sourceOf(index),
            symbol.length < 120 && symbol,
            aliases.length && `also ${aliases.slice(0, 3).join(', ')}${aliases.length > 3 ? ' and more' : ''}`
        ];
    }
}

async function loadBuilds(data)
{
    const parts = await Promise.all(data.parts.map(unpack));
    const names = parts.slice(data.builds.length).flat();
    return data.builds.map((summary, index) => new Build(summary, parts[index], names));
}
