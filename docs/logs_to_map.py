"""From a fleet's raw GPS logs to a map of the rush hour, and of how far one gets from its worst street.

python logs_to_map.py LOGS ROADS PICTURE
"""

import sys

import matplotlib.pyplot as plt

from roadclock import train

logs, roads, picture = sys.argv[1:]
rush_hour = "tue 08:15"

model = train(roads, logs)
held_out = model.info()["held_out"]
print(f"{model}: off by {held_out['mae_s']:.0f} s on trips that it had not seen")

streets = model.streets(at=rush_hour)
print(streets[["name", "towards", "speed_kph", "best_kph", "lost_vehicle_h"]].head())

worst = streets.geometry.iloc[0].interpolate(0.5, normalized=True)
reach = model.isochrone(worst, [2, 4], depart=rush_hour)

_, axes = plt.subplots(figsize=(9, 7), layout="constrained")
streets["percent"] = 100 * streets.speed_kph / streets.best_kph
streets.plot(
    "percent",
    ax=axes,
    cmap="magma",
    vmax=110,
    legend=True,
    legend_kwds={"label": "Speed, % of the street's best"},
)
reach.plot(axes)
axes.set_title("Tuesday at 08:15. Roads © OpenStreetMap contributors")
axes.set_axis_off()
plt.savefig(picture)
