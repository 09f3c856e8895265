-- OSRM's car profile without its own delays at turns, lights and gates. The learned ones arrive in
-- speeds.csv and turns.csv, and would otherwise be counted twice.

-- The folders in which to look for car.lua: yours, a system install's, and the Docker image's.
local folders = { os.getenv("OSRM_PROFILES") or ".", "/usr/local/share/osrm/profiles", "/opt" }
package.path = table.concat(folders, "/?.lua;") .. "/?.lua;" .. package.path

local found, car = pcall(require, "car")
if not found then
  error("Set OSRM_PROFILES to the folder that holds OSRM's car.lua. " .. car)
end

api_version = 4

-- Entering a private road costs weight but no time, so that it serves only the ends of a trip.
function car.process_turn(_, turn)
  turn.duration = 0
  turn.weight = turn.target_restricted and not turn.source_restricted and constants.max_turn_weight or 0
end

return car
