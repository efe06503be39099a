"""The filters: their side panel, its trees and counts, and the chips of those in force."""
