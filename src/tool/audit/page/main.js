async function main()
{
    const data = JSON.parse(byId('data').textContent);
    document.querySelector('main').hidden = false;
    addVerdict(data);
    addCurve(data.builds);
    for (const add of [addCards, addPages, addTotals, addFreshness])
        add(...data.builds);

    const builds = await loadBuilds(data);
    const maps = addHeatMaps(builds);
    new FunctionTable(builds, (build, index) => {
        for (const map of maps) {
            const isSame = (names, i) =>
                names[0] === build.nameOf(index) && map.build.sourceOf(i) === build.sourceOf(index);
            const twin = map.build.names.findIndex(isSame);
            map.showFunction(map.build === build ? index
                             : twin >= 0         ? twin
                                                 : map.build.names.indexOf(build.names[index]));
        }
        byId('heat').scrollIntoView({behavior : 'smooth', block : 'nearest'});
    });
}

const ready = main().catch(error => {
    byId('row-count').textContent = `This browser cannot show the functions: ${error.message}`;
    throw error;
});
