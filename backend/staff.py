"""The admin pages of other people's apps, in unfold's style."""

from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from rest_framework.authtoken import admin as tokens
from rest_framework.authtoken.models import TokenProxy
from rest_framework_api_key.models import APIKey
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from tickets.admin import CheckedAdmin

admin.site.index_title = "Dashboard"

# Usher accepts only its own handler keys, so the library's would mislead.
admin.site.unregister([User, Group, TokenProxy, APIKey])


@admin.register(User)
class UserAdmin(CheckedAdmin, auth.UserAdmin, ModelAdmin):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm


@admin.register(Group)
class GroupAdmin(CheckedAdmin, auth.GroupAdmin, ModelAdmin):
    pass


@admin.register(TokenProxy)
class TokenAdmin(CheckedAdmin, tokens.TokenAdmin, ModelAdmin):
    pass
