from plots.theme import PALETTE, colour_of, colours_of


def test_runs_on_one_chart_differ_in_colour_while_the_palette_lasts():
    alike = [name for name in map(str, range(200)) if colour_of(name) == PALETTE[0]]
    colours = colours_of(alike[: len(PALETTE)])
    assert (colours[alike[0]], set(colours.values())) == (PALETTE[0], set(PALETTE))
