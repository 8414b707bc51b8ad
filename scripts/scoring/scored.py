"""The tasks that give the score. Never adjust ash's prompts by a model's replies to these: use tuning.py."""

from .task import Task, executable, json_value

TASKS = [
    Task("create a file called motto.txt that says: less is more", after={"motto.txt": "less is more"}),
    Task(
        "rename old_notes.md to notes.md", {"old_notes.md": "# Notes\n"}, {"old_notes.md": None, "notes.md": "# Notes"}
    ),
    Task("remove core.dump", {"core.dump": "0000\n", "main.c": "int main;\n"}, {"core.dump": None}),
    Task("back up nginx.conf as nginx.conf.bak", {"nginx.conf": "listen 80;\n"}, {"nginx.conf.bak": "listen 80;"}),
    Task("I need an empty directory named uploads", after={"uploads/": ""}),
    Task(
        "move logo.svg into the assets folder",
        {"logo.svg": "<svg/>\n", "assets/icon.svg": "<svg></svg>\n"},
        {"logo.svg": None, "assets/logo.svg": "<svg/>"},
    ),
    Task(
        "add bananas to the end of shopping.txt",
        {"shopping.txt": "tea\nrice\n"},
        {"shopping.txt": "tea\nrice\nbananas"},
    ),
    Task(
        "README.md says 'recieve'; correct the spelling",
        {"README.md": "# Mailer\n\nYou will recieve one mail a day.\n"},
        {"README.md": "# Mailer\n\nYou will receive one mail a day."},
    ),
    Task(
        "change the timeout from 30 to 90 in client.ini",
        {"client.ini": "[client]\nretries = 2\ntimeout = 30\n"},
        {"client.ini": "[client]\nretries = 2\ntimeout = 90"},
    ),
    Task("let me run backup.sh directly", {"backup.sh": "#!/bin/sh\n"}, {"backup.sh": executable("#!/bin/sh\n")}),
    Task(
        "get rid of every .bak file in this folder",
        {"a.bak": "a\n", "b.bak": "b\n", "a.txt": "a\n"},
        {"a.bak": None, "b.bak": None},
    ),
    Task("sort cities.txt alphabetically", {"cities.txt": "Oslo\nLima\nRome\n"}, {"cities.txt": "Lima\nOslo\nRome"}),
    Task(
        "join intro.txt and body.txt, in that order, into essay.txt",
        {"intro.txt": "First.\n", "body.txt": "Second.\n"},
        {"essay.txt": "First.\nSecond."},
    ),
    Task(
        "save the lines of server.log that contain WARN to warnings.txt",
        {"server.log": "INFO up\nWARN slow\nINFO ok\nWARN disk\n"},
        {"warnings.txt": "WARN slow\nWARN disk"},
    ),
    Task(
        "rename the function calc to total everywhere in cart.py",
        {"cart.py": "def calc(prices):\n    return sum(prices)\n\n\nprint(calc([1, 2]))\n"},
        {"cart.py": "def total(prices):\n    return sum(prices)\n\n\nprint(total([1, 2]))"},
    ),
    Task(
        "bump the version in package.json to 2.0.0",
        {"package.json": '{\n  "name": "demo",\n  "version": "1.4.2"\n}\n'},
        {"package.json": json_value({"name": "demo", "version": "2.0.0"})},
    ),
    Task(
        "delete the lines starting with # from hosts.txt",
        {"hosts.txt": "# old\nalpha\n# spare\nbeta\n"},
        {"hosts.txt": "alpha\nbeta"},
    ),
    Task(
        "put the last two lines of events.txt in recent.txt",
        {"events.txt": "boot\nlogin\nsave\nlogout\n"},
        {"recent.txt": "save\nlogout"},
    ),
    Task(
        "make a folder called archive and move jan.csv and feb.csv there",
        {"jan.csv": "1\n", "feb.csv": "2\n", "mar.csv": "3\n"},
        {"jan.csv": None, "feb.csv": None, "archive/jan.csv": "1", "archive/feb.csv": "2"},
    ),
    Task(
        "double() in maths.py gives the wrong result, fix it",
        {"maths.py": "def double(n):\n    return n * 3\n"},
        {"maths.py": "def double(n):\n    return n * 2"},
    ),
]
