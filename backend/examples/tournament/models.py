from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from tickets.models import TicketField

# All their pairings fit in the 1,000 children of one pass.
MAX_PLAYERS = 40
MAX_SEASONS = 20


class Tournament(models.Model):
    class Eligibility(models.TextChoices):
        ANYONE = "anyone"
        MEMBERS = "members"
        RATED = "rated"

    ticket = TicketField()
    name = models.CharField(max_length=100)
    starts_at = models.DateTimeField(help_text="When its qualifying leagues start.")
    seasons = models.IntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_SEASONS)],
        help_text="For each league.",
    )
    eligibility = models.CharField(max_length=10, choices=Eligibility, default=Eligibility.ANYONE)
    min_rating = models.PositiveIntegerField(default=0, help_text="If only the rated may play.")

    class Meta:
        default_permissions = ("view", "add")

    def __str__(self) -> str:
        return self.name


class Player(models.Model):
    """One entry in a tournament."""

    tournament = models.ForeignKey(Tournament, on_delete=models.CASCADE, related_name="players")
    name = models.SlugField(max_length=40, allow_unicode=True, db_index=False)
    rating = models.PositiveSmallIntegerField()
    member = models.BooleanField(default=False)
    points = models.IntegerField(null=True, editable=False, help_text="From the finals.")
    rank = models.IntegerField(null=True, editable=False)

    class Meta:
        default_permissions = ("view", "add")
        ordering = (models.F("rank").asc(nulls_last=True), "pk")
        constraints = (models.UniqueConstraint(fields=("tournament", "name"), name="one_entry"),)

    def __str__(self) -> str:
        return self.name


class League(models.Model):
    class Stage(models.TextChoices):
        QUALIFYING = "qualifying"
        FINAL = "final"

    class Format(models.TextChoices):
        ONE_ON_ONE = "one-on-one", "One-on-one"
        MELEE = "melee"

    ticket = TicketField()
    tournament = models.ForeignKey(Tournament, on_delete=models.CASCADE, related_name="leagues")
    stage = models.CharField(max_length=10, choices=Stage)
    format = models.CharField(max_length=10, choices=Format)

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.tournament}, {self.stage} {self.format}"


class Season(models.Model):
    ticket = TicketField()
    league = models.ForeignKey(League, on_delete=models.CASCADE)
    number = models.IntegerField()

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.league}, season {self.number}"


class Entrant(models.Model):
    """A player in a season."""

    season = models.ForeignKey(Season, on_delete=models.CASCADE, related_name="entrants")
    player = models.ForeignKey(Player, on_delete=models.CASCADE)
    seed = models.IntegerField(null=True)
    points = models.IntegerField(default=0)
    rank = models.IntegerField(null=True)

    class Meta:
        default_permissions = ("view",)
        ordering = ("rank", "seed")

    def __str__(self) -> str:
        return str(self.player)


class Battle(models.Model):
    ticket = TicketField()
    season = models.ForeignKey(Season, on_delete=models.CASCADE, related_name="battles")
    players = models.JSONField(help_text="Their names.")
    winner = models.CharField(max_length=40, blank=True)

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return " v ".join(self.players)
