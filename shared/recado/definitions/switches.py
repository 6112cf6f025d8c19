"""What turning something off or on does to a recipient's choices.

`rules.consent` lets the narrowest choice decide, so a switch that is turned off has to overrule
each "on" beneath it. It pauses them: they are stored as "off", with the level of the switch that
gives them back. Whatever sends a message therefore reads only "on" and "off".
"""

from dataclasses import dataclass, field

from recado.definitions.choices import members_of
from recado.definitions.notifications import Notification
from recado.definitions.project import Project
from recado.rules.consent import ANY, CATEGORY, Choices, Preferences, objection

Key = tuple[str, str]
"""A scope and a channel."""

_LEVELS = ("channel", "category", "notification")
"""From the widest to the narrowest."""


@dataclass(slots=True)
class Chosen:
    """One recipient's choices."""

    preferences: dict[Key, bool] = field(default_factory=dict)
    paused_by: dict[Key, str] = field(default_factory=dict)
    """For each "off" that was an "on", the level of the switch that restores it."""

    def choose(self, project: Project, choices: Choices) -> None:
        """Store each choice as it is given. Ending an "off" also gives back what it paused."""
        for key, enabled in _widest_first(choices):
            is_off = self.preferences.get(key) is False
            if enabled is False:
                self._turn_off(project, key, pause=False)
            else:
                if is_off:
                    self._restore(project, key)
                self._set(key, enabled)

    def switch(self, project: Project, choices: Choices) -> None:
        """Flip switches. Off stops all that is beneath one, and on gives back what off stopped."""
        for key, enabled in _widest_first(choices):
            if enabled and key[1] == ANY and self.preferences.get(key) is False:
                self._turn_on(project, key)
            elif enabled is None or key[1] == ANY:
                self.choose(project, {key: enabled})
            elif not enabled:
                self._turn_off(project, key, pause=True)
            elif not is_on(project, self.preferences, key):
                self._turn_on(project, key)
                if not is_on(project, self.preferences, key):
                    # Each of the category's notifications had been turned off by itself.
                    for member in _followers(project, key):
                        self._turn_on(project, (member.stored_as, key[1]))

    def _turn_off(self, project: Project, key: Key, *, pause: bool) -> None:
        level = _level(key[0])
        for each in self._beneath(project, key):
            # What a wider switch paused must not come back with that switch while this one is off.
            taken_over = self.paused_by.get(each) in _LEVELS[: _LEVELS.index(level)]
            if taken_over or (self.preferences[each] and (pause or each == key)):
                self.preferences[each], self.paused_by[each] = False, level
        self.preferences[key] = False

    def _turn_on(self, project: Project, key: Key) -> None:
        """Undo its "off". Only where that isn't enough is an "on" stored."""
        scope, channel = key
        was_on = key in self.paused_by
        self._restore(project, key)
        self._set(key, True if was_on else None)
        if was_on or scope == ANY:
            return
        followers = _followers(project, key)
        if channel == ANY:
            if all(member.opt_in for member in followers):
                self._set(key, True)
        elif not _lets_through(project, self.preferences, key):
            for member in _optional(project, key):
                if member not in followers:
                    self._keep_off(member, channel)
            self._set(key, True)

    def _keep_off(self, member: Notification, channel: str) -> None:
        """An "on" for its category would opt into it, although it has a switch of its own."""
        key = member.stored_as, channel
        if key not in self.preferences and member.objection(self.preferences, channel):
            if not member.objection(self.preferences | {(ANY, channel): True}, channel):
                self.paused_by[key] = _level(ANY)
            self.preferences[key] = False

    def _restore(self, project: Project, key: Key) -> None:
        for each in self._beneath(project, key):
            if self.paused_by.get(each) == _level(key[0]):
                self._set(each, True)

    def _beneath(self, project: Project, key: Key) -> list[Key]:
        """The stored choices that it covers on its channel, itself included."""
        scope, channel = key
        scopes = {scope, *(member.stored_as for member in members_of(project, scope))}
        return [
            (s, c) for s, c in self.preferences if c == channel and (s in scopes or scope == ANY)
        ]

    def _set(self, key: Key, enabled: bool | None) -> None:
        self.paused_by.pop(key, None)
        if enabled is None:
            self.preferences.pop(key, None)
        else:
            self.preferences[key] = enabled


def is_on(project: Project, preferences: Preferences, key: Key) -> bool:
    """How the switch for a channel, or for a category or notification on a channel, stands."""
    scope, channel = key
    if scope == ANY:
        return preferences.get(key, True)
    return _lets_through(project, preferences, key) and any(
        not member.objection(preferences, channel) for member in _followers(project, key)
    )


def needs_own_opt_in(project: Project, notification: Notification) -> bool:
    """Whether it is opt-in although its category isn't, so that the category's switch won't do."""
    category = project.app.categories.get(notification.category or "")
    return notification.opt_in and not (category and category.opt_in)


def _lets_through(project: Project, preferences: Preferences, key: Key) -> bool:
    """For a category, whether it sends a notification about which nothing else was chosen."""
    scope, channel = key
    followers = _followers(project, key)
    if not scope.startswith(CATEGORY) or all(needs_own_opt_in(project, n) for n in followers):
        return any(not member.objection(preferences, channel) for member in followers)
    category, opt_in = scope.removeprefix(CATEGORY), followers[0].opt_in
    return not objection(preferences, "", channel, opt_in=opt_in, critical=False, category=category)


def _followers(project: Project, key: Key) -> list[Notification]:
    """What its "on" is for. Those that need their own opt-in count only where there is no other."""
    members = _optional(project, key)
    return [member for member in members if not needs_own_opt_in(project, member)] or members


def _optional(project: Project, key: Key) -> list[Notification]:
    scope, channel = key
    members = members_of(project, scope)
    return [n for n in members if not n.critical and channel in (ANY, *n.channels)]


def _level(scope: str) -> str:
    if scope == ANY:
        return "channel"
    return "category" if scope.startswith(CATEGORY) else "notification"


def _widest_first(choices: Choices) -> list[tuple[Key, bool | None]]:
    """So that of choices given together the narrowest holds, in whatever order they were listed."""

    def width(key: Key) -> tuple[int, bool]:
        return _LEVELS.index(_level(key[0])), key[1] != ANY

    return [(key, choices[key]) for key in sorted(choices, key=width)]
