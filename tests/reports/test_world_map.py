import numpy as np
import pytest

from fieldsearch.filters.columns import DEGREE
from fieldsearch.reports import world_map
from fieldsearch.reports.world_map import MapExtent, Points


def points(*places):
    return Points(*(np.array(places, float).T * DEGREE).astype(np.int32))


def test_the_map_goes_over_the_date_line():
    fiji = points((179.5, -17), (-179.5, -16), (180, -16.5), (-180, -16.5))
    view = MapExtent.around(fiji, (600, 300))
    assert abs(view.longitude) == pytest.approx(180)
    assert view.across * 600 < 5
    assert sorted(world_map.counts(view, fiji).ravel())[-4:] == [0, 1, 1, 2]
    box = view.box(0, 0, 600, 300)
    assert 177 < box.west < 179.5
    assert -179.5 < box.east < -177
    corners = points((-180, 90), (180, -90), (0, 0), (90, 0), (-90, 0))
    assert world_map.counts(MapExtent(0, 0, 999, (720, 360)).bounded(), corners).sum() == 5
    closer = view.zoomed(4, 100, 50)
    assert closer.place(100, 50)[1] == pytest.approx(view.place(100, 50)[1])


@pytest.mark.parametrize(
    ("longitude", "latitude", "is_land"),
    [
        (20, 5, True),
        (-30, 20, False),
        (-178, 67, True),
        (178, 67, True),
        (0, 67, False),
        (90, -85, True),
    ],
)
def test_land_is_where_it_should_be_at_any_zoom(longitude, latitude, is_land):
    nowhere = Points(np.empty(0, np.int32), np.empty(0, np.int32))
    for scale in (1e-4, 0.05):
        picture = world_map.draw(
            MapExtent(longitude, latitude, scale, (100, 100)), nowhere, nowhere
        )
        assert (
            "#{:02x}{:02x}{:02x}".format(*picture.getpixel((50, 50)))
            == world_map.COLOURS[0][is_land]
        )
