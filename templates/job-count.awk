function least(a, b) { return b + 0 > 0 && b + 0 < a ? b + 0 : a }
function number(text, pattern) {
  if (!match(text, pattern)) return 0;
  text = substr(text, RSTART, RLENGTH); gsub(/[^0-9]/, "", text); return text
}
BEGIN {
  bytes = 2 ^ 60;
  while ((getline < "/proc/meminfo") > 0) if ($1 == "MemAvailable:") bytes = $2 * 1024;
  while ((getline line < "/proc/self/cgroup") > 0) {
    if (!match(line, /^[0-9]+:(([^:]*,)?memory(,[^:]*)?)?:/)) continue;
    group = substr(line, RLENGTH + 1);
    top = line ~ /^0::/ ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    split("memory.max memory.high memory.limit_in_bytes", files);
    do for (n in files) if ((getline limit < (top group "/" files[n])) > 0) bytes = least(bytes, limit);
    while (sub("/[^/]*$", "", group));
  }
  asked = number(ENVIRON["DEB_BUILD_OPTIONS"], "parallel=[0-9]+");
  if (!asked) asked = number(ENVIRON["MAKEFLAGS"], "(-j *|--jobs[= ])[0-9]+");
  jobs = least(least(cores, asked), cap);
  fit = int(bytes * 0.9 / (mib * 2 ^ 20));
  jobs = int((fit < jobs ? fit : jobs) / threads);
  print (jobs > 1 ? jobs : 1)
}
